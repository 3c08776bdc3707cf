#include "heap/cache.h"

#include "base/descriptor.h"
#include "base/map.h"
#include "base/os.h"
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
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#define DEFAULT_LIMIT (8 * GIB)
#define INDEX_SUFFIX ".hfindex"
#define COPY_SUFFIX ".hfcopy"
#define KEY_DIGITS 16
#define DUMP_PREFIX "holdfast-dump-"
#define KEPT_MARK ".kept" /* in a dump's folder, once its command has ended well */
#define LEFTOVER_AGE_SECONDS 3600
#define EXPIRY_SECONDS 86400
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
    static const char *const PLACES[][2] = {{"HOLDFAST_CACHE", ""},
                                            {"XDG_CACHE_HOME", "/holdfast"},
                                            {"HOME", "/" OS_CACHES_IN_HOME "/holdfast"}};
    *cache = (struct cache){.limit = DEFAULT_LIMIT};
    for (size_t i = 0; i < COUNT_OF(PLACES) && !cache->folder[0]; i++)
        if (setting(PLACES[i][0]))
            snprintf(cache->folder, sizeof cache->folder, "%s%s", setting(PLACES[i][0]),
                     PLACES[i][1]);
    const char *limit = setting("HOLDFAST_CACHE_LIMIT");
    return !limit || parse_size(limit, &cache->limit) ||
           fail_usage(error, "HOLDFAST_CACHE_LIMIT is '%s', not a size such as 20G", limit);
}

static void entry_path(const struct cache *cache, uint64_t key, const char *suffix,
                       char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%0*" PRIx64 "%s", cache->folder, KEY_DIGITS, key, suffix);
}

enum entry_kind { NOT_OURS, INDEX_OR_COPY, DUMP, LEFTOVER };

struct entry {
    char name[64];
    bool in_use;   /* a dump that a command is taking or reading */
    bool finished; /* a dump with its mark */
    struct timespec used;
    uint64_t size;
};

/* The folder may be one that the user keeps other things in, so only our names count. */
static enum entry_kind kind_of(const char *name)
{
    const char *digits = name + (starts_with(name, DUMP_PREFIX) ? strlen(DUMP_PREFIX) : 0);
    const char *rest = digits + strspn(digits, "0123456789abcdef");
    if (strlen(name) >= sizeof(struct entry){0}.name)
        return NOT_OURS;
    if (digits > name)
        return rest > digits && !*rest ? DUMP : NOT_OURS;
    if (rest == name + KEY_DIGITS)
        return strcmp(rest, INDEX_SUFFIX) == 0 || strcmp(rest, COPY_SUFFIX) == 0 ? INDEX_OR_COPY
                                                                                 : NOT_OURS;
    return starts_with(name, PRIVATE_FILE_PREFIX) ? LEFTOVER : NOT_OURS;
}

static int compare_times(const struct timespec *a, const struct timespec *b)
{
    return a->tv_sec != b->tv_sec ? COMPARE(a->tv_sec, b->tv_sec) : COMPARE(a->tv_nsec, b->tv_nsec);
}

/* The command that owns a dump holds a lock on its folder. */
static void measure_dump(int parent, struct entry *dump)
{
    int fd = openat(parent, dump->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing) {
        close_descriptor(&fd);
        return;
    }
    dump->in_use = flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    for (const struct dirent *file; (file = readdir(listing));) {
        struct stat status;
        if (strcmp(file->d_name, ".") == 0 || strcmp(file->d_name, "..") == 0 ||
            fstatat(fd, file->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        dump->finished |= strcmp(file->d_name, KEPT_MARK) == 0;
        dump->size += (uint64_t)status.st_size;
        if (compare_times(&status.st_atim, &dump->used) > 0)
            dump->used = status.st_atim;
    }
    closedir(listing);
}

/* Fills in an entry that has its name. False if it has no place in the cache any more. */
static bool examine(int folder, enum entry_kind kind, const struct stat *status,
                    struct entry *entry)
{
    time_t age = time(NULL) - status->st_mtime;
    if (kind == LEFTOVER)
        return age <= LEFTOVER_AGE_SECONDS;
    if (kind != DUMP) {
        entry->used = status->st_atim;
        entry->size = (uint64_t)status->st_size;
        return age <= EXPIRY_SECONDS;
    }
    measure_dump(folder, entry);
    /* One with neither lock nor mark lost its command and that command's remover at once, as when a
     * container is killed. But an empty one may be just about to be locked. */
    return entry->in_use || (age <= EXPIRY_SECONDS && (entry->finished || !entry->size));
}

static int most_wanted_first(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    return a->in_use != b->in_use ? COMPARE(b->in_use, a->in_use)
                                  : compare_times(&b->used, &a->used);
}

/* Removes what has expired, and then what is over the limit. */
static void shrink_to(const struct cache *cache, uint64_t limit)
{
    DIR *folder = opendir(cache->folder);
    if (!folder)
        return;
    SCOPED_ARRAY ARRAY(struct entry) entries = {0};
    struct error ignored;
    for (const struct dirent *file; (file = readdir(folder));) {
        enum entry_kind kind = kind_of(file->d_name);
        struct stat status;
        if (kind == NOT_OURS ||
            fstatat(dirfd(folder), file->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            status.st_uid != geteuid())
            continue;
        struct entry entry = {0};
        strcpy(entry.name, file->d_name);
        if (!examine(dirfd(folder), kind, &status, &entry))
            remove_tree(dirfd(folder), entry.name);
        else if (entry.size && limit != UINT64_MAX && !array_push(&entries, &ignored, entry))
            break;
    }
    array_sort(&entries, most_wanted_first);
    uint64_t total = 0;
    for (size_t i = 0; i < entries.count; i++) {
        total += entries.at[i].size;
        if (total > limit && !entries.at[i].in_use)
            remove_tree(dirfd(folder), entries.at[i].name);
    }
    closedir(folder);
}

/* Checking a big index takes far longer than most answers, so one that is known to be sound is
 * sealed: the fraction of a second in its modification time is set to this hash. Any write breaks
 * the seal, and so does a restart of the machine, which may have lost what was not yet on disk. */
static long seal_of(const struct stat *status)
{
    uint64_t boot = os_boot_id();
    if (!boot)
        return UTIME_OMIT; /* no file's time has this fraction */
    uint64_t file = hash_number(status->st_ino) + (uint64_t)status->st_size;
    return (long)(crc64_ecma_refl(file, (const uint8_t *)&boot, sizeof boot) % NANOSECONDS);
}

/* The whole seconds stay, since they say when it expires. */
static void seal(int fd)
{
    struct stat status;
    if (fstat(fd, &status) == 0)
        futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_NOW},
                                         {MIN(status.st_mtime, time(NULL) - 1), seal_of(&status)}});
}

/* Opens an entry and marks it as used. In a shared folder, someone else's is not to be trusted. */
static int open_entry(const struct cache *cache, uint64_t key, const char *suffix,
                      struct stat *status)
{
    char path[PATH_MAX];
    entry_path(cache, key, suffix, path);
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
    shrink_to(cache, UINT64_MAX);
    int fd = open_entry(cache, key, INDEX_SUFFIX, &status);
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

int cache_open_copy(const struct cache *cache, uint64_t key)
{
    shrink_to(cache, UINT64_MAX);
    return open_entry(cache, key, COPY_SUFFIX, &(struct stat){0});
}

static bool make_room(const struct cache *cache, uint64_t size, struct error *error)
{
    if (!cache->folder[0])
        return fail(error, "neither HOLDFAST_CACHE nor HOME is set");
    if (size > cache->limit)
        return fail(error, "it takes %s and HOLDFAST_CACHE_LIMIT is %s", readable_size(size).text,
                    readable_size(cache->limit).text);
    struct error cause;
    if (!private_folder_create(cache->folder, &cause))
        return fail(error, "%.900s; set HOLDFAST_CACHE to another folder", cause.message);
    shrink_to(cache, cache->limit - size);
    return true;
}

bool cache_store_copy(const struct cache *cache, uint64_t key, struct private_file *copy,
                      uint64_t size, struct error *error)
{
    char path[PATH_MAX];
    entry_path(cache, key, COPY_SUFFIX, path);
    /* A copy has no checksums, so it must not get its name before its contents are on disk. */
    return make_room(cache, size, error) &&
           (fsync(copy->fd) == 0 || fail(error, "%s", strerror(errno))) &&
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
        (uint64_t)disk.f_bavail * disk.f_frsize < size + MIN(size, SPARE_DISK))
        return fail(error, "it takes %s and %s is nearly full", readable_size(size).text,
                    cache->folder);

    char path[PATH_MAX];
    entry_path(cache, key, INDEX_SUFFIX, path);
    SCOPED(private_file_close) struct private_file file = {.fd = -1};
    if (!private_file_create(&file, cache->folder, error) ||
        !index_file_write(file.fd, key, columns, work, error))
        return false;
    seal(file.fd);
    return private_file_publish(&file, path, error);
}

static bool make_dump_folder(struct kept_dump *dump, const char *parent, const char *name,
                             struct error *error)
{
    if (!private_folder_create(parent, error))
        return false;
    SCOPED_DESCRIPTOR int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || !temporary_folder_create(&dump->folder, fd, DUMP_PREFIX))
        return fail(error, "cannot make a folder in %s: %s; give a file with -o", parent,
                    strerror(errno));
    flock(dump->folder.fd, LOCK_EX);
    snprintf(dump->path, sizeof dump->path, "%.3900s/%s/%.64s", parent, dump->folder.name, name);
    return true;
}

bool kept_dump_open(struct kept_dump *dump, const char *name, bool use_cache, struct error *error)
{
    *dump = (struct kept_dump){0};
    if (use_cache && !cache_locate(&dump->cache, error))
        return false;
    if (dump->cache.folder[0] && make_dump_folder(dump, dump->cache.folder, name, error)) {
        shrink_to(&dump->cache, dump->cache.limit);
        return true;
    }
    dump->cache.folder[0] = '\0';
    return make_dump_folder(dump, scratch_folder(), name, error);
}

bool kept_dump_fits(const struct kept_dump *dump)
{
    struct entry entry = {0};
    if (!dump->cache.folder[0] || !dump->folder.name[0])
        return false;
    strcpy(entry.name, dump->folder.name);
    measure_dump(dump->folder.parent, &entry);
    return entry.size <= dump->cache.limit;
}

void kept_dump_close(struct kept_dump *dump)
{
    SCOPED_DESCRIPTOR int mark =
        dump->keep && kept_dump_fits(dump)
            ? openat(dump->folder.fd, KEPT_MARK, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)
            : -1;
    if (mark < 0) {
        temporary_folder_close(&dump->folder);
        return;
    }
    shrink_to(&dump->cache, dump->cache.limit);
    temporary_folder_keep(&dump->folder);
}
