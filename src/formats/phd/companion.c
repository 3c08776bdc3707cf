#include "formats/phd/companion.h"

#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <isa-l/crc64.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define STAMP_PARTS 3

struct dump_name {
    const char *stamp; /* "DATE.TIME.PID." */
    size_t stamp_length;
    uint64_t sequence;
    const char *extension;
};

static bool parse_name(const char *file_name, const char *prefix, struct dump_name *name)
{
    if (!starts_with(file_name, prefix))
        return false;
    const char *at = name->stamp = file_name + strlen(prefix);
    for (unsigned part = 0; part < STAMP_PARTS; part++) {
        size_t digits = strspn(at, DIGITS);
        if (!digits || at[digits] != '.')
            return false;
        at += digits + 1;
    }
    name->stamp_length = (size_t)(at - name->stamp);
    name->extension = at + strspn(at, DIGITS);
    name->sequence = name->extension == at ? 0 : (uint32_t)strtoull(at, NULL, 10);
    return true;
}

/* Lower is better; UINT64_MAX if the file does not go with the dump. */
static uint64_t distance_from(const struct dump_name *dump, const char *file_name)
{
    struct dump_name core;
    if (!parse_name(file_name, "javacore.", &core) || strcmp(core.extension, ".txt") != 0 ||
        core.stamp_length != dump->stamp_length ||
        memcmp(core.stamp, dump->stamp, dump->stamp_length) != 0)
        return UINT64_MAX;
    return core.sequence >= dump->sequence ? 2 * (core.sequence - dump->sequence)
                                           : 2 * (dump->sequence - core.sequence) + 1;
}

bool javacore_find(const struct source *dump, struct javacore_path *path)
{
    const char *slash = strrchr(dump->name, '/');
    struct dump_name name;
    path->file_name = slash ? (size_t)(slash + 1 - dump->name) : 0;
    if (path->file_name + NAME_MAX >= sizeof path->text ||
        !parse_name(dump->name + path->file_name, "heapdump.", &name))
        return false;
    snprintf(path->text, path->file_name + 1, "%s", dump->name);
    DIR *folder = opendir(slash ? path->text : ".");
    if (!folder && errno == ENOMEM)
        note_memory_failure();
    if (!folder)
        return false;
    uint64_t best = UINT64_MAX;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint64_t distance = distance_from(&name, entry->d_name);
        if (distance < best)
            snprintf(path->text + path->file_name, NAME_MAX + 1, "%s", entry->d_name);
        best = MIN(best, distance);
    }
    closedir(folder);
    return best != UINT64_MAX;
}

bool javacore_open(struct source *source, const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return fail(error, "%s: is not a file", path);
    return source_open(source, path, error) &&
           (!source_needs_unpacking(source) || fail(error, "%s: is compressed", path));
}

uint64_t javacore_fingerprint(const struct source *dump)
{
    struct javacore_path path;
    if (!javacore_find(dump, &path))
        return 0;
    /* One that cannot be read still counts by its name, which a warning gives. */
    SCOPED(source_close) struct source source = {0};
    struct error ignored;
    uint64_t contents =
        javacore_open(&source, path.text, &ignored) ? source_fingerprint(&source) : 0;
    const char *file_name = path.text + path.file_name;
    return crc64_ecma_refl(contents, (const uint8_t *)file_name, strlen(file_name));
}
