#include "heap/cache.h"

#include "base/map.h"
#include "base/quantity.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <isa-l/crc64.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#define DEFAULT_LIMIT (8 * GIB)
#define SUFFIX ".hfindex"
#define KEY_DIGITS 16
#define LEFTOVER_AGE_SECONDS 3600
#define NANOSECONDS 1000000000

/* Up to this size, checking takes a few milliseconds. */
#define ALWAYS_CHECKED (32 * MIB)

/* The cache is never what fills a disk. */
#define SPARE_DISK (64 * MIB)

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool cache_locate(struct cache *cache, struct error *error)
{
    static const char *const PLACES[][2] = {
        {"HOLDFAST_CACHE", ""}, {"XDG_CACHE_HOME", "/holdfast"}, {"HOME", "/.cache/holdfast"}};
    *cache = (struct cache){.limit = DEFAULT_LIMIT};
    for (size_t i = 0; i < COUNT_OF(PLACES) && !cache->folder[0]; i++)
        if (setting(PLACES[i][0]))
            snprintf(cache->folder, sizeof cache->folder, "%s%s", setting(PLACES[i][0]),
                     PLACES[i][1]);
    const char *limit = setting("HOLDFAST_CACHE_LIMIT");
    return !limit || parse_size(limit, &cache->limit) ||
           fail_usage(error, "HOLDFAST_CACHE_LIMIT is '%s', not a size such as 20G", limit);
}

static void index_path(const struct cache *cache, uint64_t key, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%0*" PRIx64 SUFFIX, cache->folder, KEY_DIGITS, key);
}

/* Checking a big index takes far longer than most answers, so one that is known to be sound is
 * sealed: the fraction of a second in its modification time is set to this hash. Any write breaks
 * the seal, and so does a restart of the machine, which may have lost what was not yet on disk. */
static long seal_of(const struct stat *status)
{
    uint8_t boot[64];
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, boot, sizeof boot);
    if (fd >= 0)
        close(fd);
    if (size <= 0)
        return UTIME_OMIT; /* no file's time has this fraction */
    uint64_t file = hash_number(status->st_ino) + (uint64_t)status->st_size;
    return (long)(crc64_ecma_refl(file, boot, (size_t)size) % NANOSECONDS);
}

static void seal(int fd)
{
    struct stat status;
    if (fstat(fd, &status) == 0)
        futimens(fd,
                 (struct timespec[]){{.tv_nsec = UTIME_NOW}, {time(NULL) - 1, seal_of(&status)}});
}

/* Opens an entry and marks it as used. In a shared folder, someone else's is not to be trusted. */
static int open_entry(const struct cache *cache, uint64_t key, struct stat *status)
{
    char path[PATH_MAX];
    index_path(cache, key, path);
    int fd = cache->folder[0] ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
    if (fd >= 0 && fstat(fd, status) == 0 && status->st_uid == geteuid()) {
        futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}});
        return fd;
    }
    if (fd >= 0)
        close(fd);
    return -1;
}

bool cache_load(const struct cache *cache, uint64_t key, const struct columns *columns,
                struct work *work, struct index_mapping *mapping)
{
    struct stat status;
    int fd = open_entry(cache, key, &status);
    if (fd < 0)
        return false;
    bool trusted =
        (uint64_t)status.st_size > ALWAYS_CHECKED && status.st_mtim.tv_nsec == seal_of(&status);
    bool loaded = index_file_load(fd, key, columns, trusted, work, mapping);
    if (loaded)
        seal(fd);
    close(fd);
    return loaded;
}

int cache_open_copy(const struct cache *cache, uint64_t key, uint64_t size)
{
    struct stat status;
    int fd = open_entry(cache, key, &status);
    if (fd < 0 || (uint64_t)status.st_size == size)
        return fd;
    close(fd);
    return -1;
}

struct cached {
    char name[KEY_DIGITS + sizeof SUFFIX];
    struct timespec used;
    uint64_t size;
};

static int newest_first(const void *left, const void *right)
{
    const struct timespec *a = &((const struct cached *)left)->used;
    const struct timespec *b = &((const struct cached *)right)->used;
    return a->tv_sec != b->tv_sec ? COMPARE(b->tv_sec, a->tv_sec) : COMPARE(b->tv_nsec, a->tv_nsec);
}

/* Touches only files that we named: the folder may be one that the user keeps other things in. */
static void shrink_to(const struct cache *cache, uint64_t limit)
{
    DIR *folder = opendir(cache->folder);
    if (!folder)
        return;
    SCOPED_ARRAY ARRAY(struct cached) indexes = {0};
    struct error ignored;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        const char *name = entry->d_name;
        struct stat status;
        if (fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (starts_with(name, PRIVATE_FILE_PREFIX) &&
            time(NULL) - status.st_mtime > LEFTOVER_AGE_SECONDS)
            unlinkat(dirfd(folder), name, 0);
        struct cached index = {.used = status.st_atim, .size = (uint64_t)status.st_size};
        if (strlen(name) + 1 != sizeof index.name || !ends_with(name, SUFFIX))
            continue;
        memcpy(index.name, name, sizeof index.name);
        if (!array_push(&indexes, &ignored, index))
            break;
    }
    array_sort(&indexes, newest_first);
    uint64_t total = 0;
    for (size_t i = 0; i < indexes.count; i++) {
        total += indexes.at[i].size;
        if (total > limit)
            unlinkat(dirfd(folder), indexes.at[i].name, 0);
    }
    closedir(folder);
}

static bool make_room(const struct cache *cache, uint64_t size, struct error *error)
{
    if (!cache->folder[0])
        return fail(error, "neither HOLDFAST_CACHE nor HOME is set");
    if (size > cache->limit)
        return fail(error, "it takes %s and HOLDFAST_CACHE_LIMIT is %s", readable_size(size).text,
                    readable_size(cache->limit).text);
    if (!private_folder_create(cache->folder, error))
        return false;
    shrink_to(cache, cache->limit - size);
    return true;
}

bool cache_store_copy(const struct cache *cache, uint64_t key, struct private_file *copy,
                      uint64_t size, struct error *error)
{
    char path[PATH_MAX];
    index_path(cache, key, path);
    /* A copy has no checksums, so it must not get its name before its contents are on disk. */
    return make_room(cache, size, error) &&
           (fdatasync(copy->fd) == 0 || fail(error, "%s", strerror(errno))) &&
           private_file_publish(copy, path, error);
}

bool cache_store(const struct cache *cache, uint64_t key, const struct columns *columns,
                 struct work *work, struct error *error)
{
    uint64_t size = index_file_size(columns);
    if (!make_room(cache, size, error))
        return false;
    struct statvfs disk;
    if (statvfs(cache->folder, &disk) == 0 && disk.f_blocks &&
        disk.f_bavail * disk.f_frsize < size + MIN(size, SPARE_DISK))
        return fail(error, "it takes %s and %s is nearly full", readable_size(size).text,
                    cache->folder);

    char path[PATH_MAX];
    index_path(cache, key, path);
    SCOPED(private_file_close) struct private_file file = {.fd = -1};
    if (!private_file_create(&file, cache->folder, error) ||
        !index_file_write(file.fd, key, columns, work, error))
        return false;
    seal(file.fd);
    return private_file_publish(&file, path, error);
}
