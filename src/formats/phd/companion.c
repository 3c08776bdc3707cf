/* Finding the javacore that was written with a dump. */
#include "formats/phd/reading.h"

#include "base/text.h"
#include "formats/phd/javacore.h"

#include <dirent.h>
#include <errno.h>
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
static uint64_t distance_from(const char *dump_name, const char *file_name)
{
    struct dump_name core;
    size_t stem = length_without_packing(dump_name);
    if (strncmp(file_name, dump_name, stem) == 0 && strcmp(file_name + stem, JAVACORE_SUFFIX) == 0)
        return 0;
    struct dump_name dump;
    if (!parse_name(dump_name, "heapdump.", &dump) || !parse_name(file_name, "javacore.", &core) ||
        strcmp(core.extension, ".txt") != 0 || core.stamp_length != dump.stamp_length ||
        memcmp(core.stamp, dump.stamp, dump.stamp_length) != 0)
        return UINT64_MAX;
    return core.sequence >= dump.sequence ? 2 * (core.sequence - dump.sequence) + 1
                                          : 2 * (dump.sequence - core.sequence) + 2;
}

bool is_javacore_name(const char *file_name)
{
    struct dump_name name;
    return ends_with(file_name, JAVACORE_SUFFIX) ||
           (parse_name(file_name, "javacore.", &name) && strcmp(name.extension, ".txt") == 0);
}

bool javacore_find(const struct source *dump, struct neighbour *found)
{
    const char *name = source_file_name(dump);
    size_t folder_length = (size_t)(file_name_of(dump->name) - dump->name);
    uint64_t best = UINT64_MAX;
    if (folder_length + NAME_MAX >= sizeof found->path)
        return false;
    for (size_t i = 1; i < dump->members.count; i++) {
        uint64_t distance = distance_from(name, file_name_of(dump->members.at[i].name));
        if (distance < best)
            source_member_as_neighbour(dump, i, found);
        best = MIN(best, distance);
    }
    if (best != UINT64_MAX)
        return true;
    snprintf(found->path, folder_length + 1, "%s", dump->name);
    DIR *folder = opendir(folder_length ? found->path : ".");
    if (!folder && errno == ENOMEM)
        note_memory_failure();
    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint64_t distance = distance_from(name, entry->d_name);
        if (distance < best)
            snprintf(found->path + folder_length, NAME_MAX + 1, "%s", entry->d_name);
        best = MIN(best, distance);
    }
    closedir(folder);
    return best != UINT64_MAX;
}

uint64_t javacore_fingerprint(const struct source *dump)
{
    struct neighbour file = {0};
    return javacore_find(dump, &file) ? neighbour_fingerprint(&file) : 0;
}
