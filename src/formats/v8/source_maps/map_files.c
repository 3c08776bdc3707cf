#include "formats/v8/source_maps/map_files.h"

#include "base/confinement.h"
#include "base/descriptor.h"
#include "base/resident.h"
#include "formats/v8/source_maps/source_map.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define TAIL_SIZE 2048
#define ANNOTATION "sourceMappingURL="

/* Leaves `status` zeroed if there is no such file. */
static uint64_t add_to_fingerprint(uint64_t fingerprint, const char *path, struct stat *status)
{
    if (!is_within_confines(path) || stat(path, status) != 0)
        *status = (struct stat){0};
    const uint64_t parts[] = {status->st_ino,
                              (uint64_t)status->st_size,
                              (uint64_t)status->st_mtim.tv_sec,
                              (uint64_t)status->st_mtim.tv_nsec,
                              (uint64_t)status->st_ctim.tv_sec,
                              (uint64_t)status->st_ctim.tv_nsec};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        fingerprint = hash_number(fingerprint + parts[i] + 1);
    return fingerprint;
}

static bool watch(struct v8_state *state, const char *path, struct stat *status,
                  struct error *error)
{
    state->watched_fingerprint = add_to_fingerprint(state->watched_fingerprint, path, status);
    return array_append(&state->watched_paths, path, strlen(path) + 1, error);
}

bool v8_is_current(const void *reader_state)
{
    const struct v8_state *state = reader_state;
    uint64_t fingerprint = 0;
    struct stat status;
    for (const char *path = state->watched_paths.at; path < array_end(&state->watched_paths);
         path += strlen(path) + 1)
        fingerprint = add_to_fingerprint(fingerprint, path, &status);
    return fingerprint == state->watched_fingerprint;
}

/* `offset` counts from the end if it is negative. */
static bool read_part(const char *path, const struct stat *status, off_t offset, size_t most,
                      struct text *contents, struct error *error)
{
    text_clear(contents);
    /* Opening a device can have effects. The files of /proc are regular, but have no size. */
    if (!S_ISREG(status->st_mode) || !status->st_size)
        return true;
    SCOPED_DESCRIPTOR int fd = open_input(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat opened;
    if (fd < 0 || fstat(fd, &opened) != 0 || !S_ISREG(opened.st_mode))
        return true;
    offset = offset < 0 ? MAX(status->st_size + offset, 0) : offset;
    size_t size = MIN(most, (size_t)(status->st_size - offset));
    if (!array_reserve(&contents->chars, size + 1, error))
        return false;
    size_t done = 0;
    for (ssize_t got = 0; done < size && (got = resident_pread(fd, contents->chars.at + done,
                                                               size - done, (uint64_t)offset)) > 0;
         offset += got)
        done += (size_t)got;
    contents->chars.at[contents->chars.count = done] = '\0';
    return true;
}

bool read_watched_file(struct v8_state *state, const char *path, size_t most, size_t limit,
                       struct text *contents, struct error *error)
{
    struct stat status;
    text_clear(contents);
    if (!watch(state, path, &status, error))
        return false;
    if (S_ISREG(status.st_mode) && (uint64_t)status.st_size > limit)
        return fail(error, "%s has more than %zu MiB, which is the limit", file_name_of(path),
                    (size_t)(limit / MIB));
    return read_part(path, &status, 0, most, contents, error);
}

static void add_unescaped(struct text *text, const char *url, size_t length)
{
    for (const char *at = url; at < url + length; at++) {
        char byte = *at;
        if (byte == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            byte = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
        text_add_bytes(text, &byte, 1);
    }
}

void add_local_path(struct text *path, const char *script_name)
{
    const char *rest = script_name + (starts_with(script_name, "file:///") ? strlen("file://") : 0);
    if (rest > script_name)
        add_unescaped(path, rest, strcspn(rest, "?#"));
    else if (*rest == '/')
        text_add(path, rest);
}

static void add_data(struct text *json, const char *url)
{
    const char *data = strchr(url, ',');
    if (!data)
        return;
    if (!memmem(url, (size_t)(data + 1 - url), ";base64,", strlen(";base64,"))) {
        add_unescaped(json, data + 1, strlen(data + 1));
        return;
    }
    unsigned bits = 0;
    unsigned count = 0;
    for (data++; base64_digit(*data) >= 0; data++) {
        bits = (bits & 0xff) << 6 | (unsigned)base64_digit(*data);
        count += 6;
        if (count >= 8) {
            count -= 8;
            text_add_bytes(json, &(char){(char)(bits >> count & 0xff)}, 1);
        }
    }
}

/* Only comments may follow the annotation. Ends the URL with NUL in place; NULL if there is none.
 */
static char *find_annotation(struct text *code)
{
    for (char *end = array_end(&code->chars); end > code->chars.at;) {
        char *line = memrchr(code->chars.at, '\n', (size_t)(end - code->chars.at));
        char *start = line ? line + 1 : code->chars.at;
        *end = '\0';
        char *url = NULL;
        for (char *at = start; (at = strstr(at, ANNOTATION)); at++)
            if (at - start >= 4 && at[-4] == '/' && strchr("/*", at[-3]) && strchr("#@", at[-2]))
                url = at + strlen(ANNOTATION);
        if (url) {
            char *stop = url + strcspn(url, " \t\r*");
            bool is_quoted = strpbrk(url, "\"`");
            *stop = '\0';
            return is_quoted ? NULL : url;
        }
        start += strspn(start, " \t\r");
        if (!line || (*start && !starts_with(start, "//")))
            break;
        end = line;
    }
    return NULL;
}

/* Whether the end of a script could be the middle of a `data:` URL. */
static bool may_be_in_url(const struct text *tail)
{
    return tail->chars.count == TAIL_SIZE &&
           strcspn(text_string(tail), " \t\r\n\"`{};") > TAIL_SIZE / 2;
}

bool read_own_map(struct v8_state *state, const char *script, struct text *path, struct text *json,
                  struct error *error)
{
    SCOPED_TEXT struct text code = {0};
    SCOPED_TEXT struct text reference = {0};
    struct stat status;
    if (!watch(state, script, &status, error) ||
        !read_part(script, &status, -TAIL_SIZE, TAIL_SIZE, &code, error) ||
        (may_be_in_url(&code) && (uint64_t)status.st_size <= LARGEST_SCRIPT &&
         !read_part(script, &status, 0, LARGEST_SCRIPT, &code, error)))
        return false;
    const char *url = find_annotation(&code);
    if (url && starts_with(url, "data:")) {
        text_add(path, script);
        add_data(json, url);
        return text_check(path, error) && text_check(json, error);
    }
    if (url && starts_with(url, "file:"))
        add_local_path(&reference, url);
    else if (url && !strstr(url, "//"))
        add_unescaped(&reference, url, strcspn(url, "?#"));
    if (reference.chars.count)
        add_resolved_address(path, script, text_string(&reference));
    if (*text_string(path) != '/') {
        text_clear(path);
        text_printf(path, "%s.map", script);
    }
    return text_check(&reference, error) && text_check(path, error) &&
           read_watched_file(state, text_string(path), LARGEST_MAP, LARGEST_MAP, json, error);
}

struct listing {
    struct dirent **entries;
    int count;
};

static void listing_free(struct listing *listing)
{
    for (int i = 0; i < listing->count; i++)
        free(listing->entries[i]);
    free((void *)listing->entries);
}

/* A folder's times change when a file is added to it. Links to folders are not followed. */
static bool list_folder(struct v8_state *state, const char *folder, struct text *folders,
                        struct text *paths, struct error *error)
{
    SCOPED(listing_free) struct listing listing = {0};
    SCOPED_TEXT struct text path = {0};
    struct stat status;
    if (!watch(state, folder, &status, error))
        return false;
    listing.count = scandir(folder, &listing.entries, NULL, alphasort);
    for (int i = 0; i < listing.count; i++) {
        const char *name = listing.entries[i]->d_name;
        text_clear(&path);
        text_printf(&path, "%s/%s", folder, name);
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
            lstat(text_string(&path), &status) != 0)
            continue;
        if (S_ISDIR(status.st_mode) || ends_with(name, ".map"))
            text_add_bytes(S_ISDIR(status.st_mode) ? folders : paths, text_string(&path),
                           path.chars.count + 1);
    }
    return text_check(&path, error);
}

bool list_given_maps(struct v8_state *state, const char *mapping, struct text *paths,
                     struct error *error)
{
    SCOPED_TEXT struct text given = {0};
    SCOPED_TEXT struct text folders = {0};
    struct stat status;
    const char *separators = stat(mapping, &status) == 0 ? "" : ":";
    for (size_t length = 0; *mapping; mapping += length + (mapping[length] == ':')) {
        char full[PATH_MAX];
        length = strcspn(mapping, separators);
        text_clear(&given);
        text_add_bytes(&given, mapping, length);
        if (!is_within_confines(text_string(&given)))
            return fail(error, "%s: %s", text_string(&given), strerror(EACCES));
        if (!realpath(text_string(&given), full))
            return fail_as(error, ERROR_IO, "%s: %s", text_string(&given), strerror(errno));
        /* As it was given, since that may come to mean another file. */
        if (!watch(state, text_string(&given), &status, error))
            return false;
        text_add_bytes(S_ISDIR(status.st_mode) ? &folders : paths, full, strlen(full) + 1);
    }
    for (size_t at = 0; at < folders.chars.count; at += strlen(folders.chars.at + at) + 1) {
        text_clear(&given);
        text_add(&given, folders.chars.at + at);
        if (!list_folder(state, text_string(&given), &folders, paths, error))
            return false;
    }
    return text_check(&given, error) && text_check(&folders, error) && text_check(paths, error);
}
