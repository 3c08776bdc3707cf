#include "base/free_memory.h"

#include "base/text.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* The page cache is not counted as used, since the kernel gives it up first. */
static const struct hierarchy {
    const char *mark; /* in its line of /proc/self/cgroup, before the path */
    const char *mount;
    const char *limits[2];
    const char *uses[2]; /* in memory.stat */
} HIERARCHIES[] = {
    {"0::", "/sys/fs/cgroup", {"memory.max", "memory.high"}, {"anon ", "shmem "}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     {"memory.limit_in_bytes"},
     {"total_rss ", "total_shmem "}},
};

/* What follows `key` on the first line that begins with it. */
static uint64_t read_number(const char *folder, const char *file, const char *key,
                            uint64_t otherwise)
{
    char line[PATH_MAX + 32];
    snprintf(line, sizeof line, "%s/%s", folder, file);
    FILE *in = fopen(line, "re");
    while (in && fgets(line, sizeof line, in))
        if (starts_with(line, key) && sscanf(line + strlen(key), "%" SCNu64, &otherwise) == 1)
            break;
    if (in)
        fclose(in);
    return otherwise;
}

/* A container may see only the end of its own path, mounted at the top. So a folder that is missing
 * is passed over. */
static uint64_t room_in_groups(const char *root, const struct hierarchy *hierarchy, char *path)
{
    uint64_t room = UINT64_MAX;
    for (char *end = path + strcspn(path, "\n"); end; end = strrchr(path, '/')) {
        char folder[PATH_MAX];
        *end = '\0';
        snprintf(folder, sizeof folder, "%s%s%s", root, hierarchy->mount, path);
        for (size_t i = 0; i < COUNT_OF(hierarchy->limits) && hierarchy->limits[i]; i++) {
            uint64_t limit = read_number(folder, hierarchy->limits[i], "", UINT64_MAX);
            for (size_t j = 0; limit < INT64_MAX / 2 && j < COUNT_OF(hierarchy->uses); j++) {
                uint64_t used = read_number(folder, "memory.stat", hierarchy->uses[j], 0);
                limit -= MIN(limit, used);
            }
            room = MIN(room, limit);
        }
    }
    return room;
}

uint64_t free_memory(const char *root)
{
    uint64_t kibibytes = read_number(root, "proc/meminfo", "MemAvailable:", UINT64_MAX);
    uint64_t room = kibibytes == UINT64_MAX ? UINT64_MAX : kibibytes * KIB;
    char line[PATH_MAX / 2];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *in = fopen(line, "re");
    while (in && fgets(line, sizeof line, in))
        for (size_t i = 0; i < COUNT_OF(HIERARCHIES); i++) {
            char *mark = strstr(line, HIERARCHIES[i].mark);
            uint64_t own =
                mark ? room_in_groups(root, &HIERARCHIES[i], mark + strlen(HIERARCHIES[i].mark))
                     : room;
            room = MIN(room, own);
        }
    if (in)
        fclose(in);
    return room;
}
