/* base/os.h from POSIX, and the few names beyond it that every Unix has. */
#undef _GNU_SOURCE /* for linters, which borrow the flags of a Linux build */
#include "base/os.h"

#include "base/private_file.h"

#include <errno.h>
#include <poll.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define PIECE (64 * KIB) /* a whole number of pages */

static const char ZEROS[PIECE];

static void *map_at(void *at, int fd, size_t bytes)
{
    int flags = (fd < 0 ? MAP_PRIVATE | MAP_ANON : MAP_SHARED) | (at ? MAP_FIXED : 0);
    void *mapping = mmap(at, bytes, PROT_READ | PROT_WRITE, flags, fd, 0);
    return mapping == MAP_FAILED ? NULL : mapping;
}

void *os_map(int fd, size_t bytes)
{
    return map_at(NULL, fd, bytes);
}

void *os_remap(void *mapping, int fd, size_t old_bytes, size_t bytes)
{
    char *old = mapping;
    if (bytes <= old_bytes) {
        if (bytes < old_bytes)
            munmap(old + bytes, old_bytes - bytes);
        return old;
    }
    char *grown = os_map(fd, bytes);
    /* A piece at a time, so that the two never take twice the memory. Zeros stay untouched. */
    for (size_t at = 0; grown && at < old_bytes; at += PIECE) {
        size_t size = MIN(PIECE, old_bytes - at);
        if (fd < 0 && memcmp(old + at, ZEROS, size) != 0)
            memcpy(grown + at, old + at, size);
        munmap(old + at, size);
    }
    return grown;
}

void os_advise(void *at, size_t bytes, enum os_advice advice)
{
    if (advice == OS_EVICT)
        posix_madvise(at, bytes, POSIX_MADV_DONTNEED);
    if (advice == OS_DISCARD)
        map_at(at, -1, bytes);
}

int os_create_unnamed(const char *folder)
{
    (void)folder;
    errno = EOPNOTSUPP;
    return -1;
}

bool os_give_name(int unnamed_fd, const char *path)
{
    (void)unnamed_fd, (void)path;
    errno = EOPNOTSUPP;
    return false;
}

int os_create_in_memory(void)
{
    errno = EOPNOTSUPP;
    return -1;
}

bool os_is_in_memory(int fd)
{
    (void)fd;
    return false;
}

/* posix_fallocate is optional, and macOS lacks it. */
bool os_allocate(int fd, uint64_t bytes)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    for (uint64_t at = (uint64_t)status.st_size; at < bytes; at += PIECE)
        if (!write_fully(fd, ZEROS, MIN(PIECE, bytes - at), at))
            return false;
    return true;
}

void os_begin_writeback(int fd, uint64_t offset, size_t size)
{
    (void)fd, (void)offset, (void)size;
}

bool os_write_directly(int fd, bool directly)
{
    (void)fd, (void)directly;
    return false;
}

uint64_t os_boot_id(void)
{
    return 0;
}

uint64_t os_free_memory(const char *root)
{
    (void)root;
    long pages = sysconf(_SC_PHYS_PAGES);
    /* The rest is taken to be other programs'. */
    return pages > 0 ? (uint64_t)pages / 3 * 2 * (uint64_t)sysconf(_SC_PAGESIZE) : UINT64_MAX;
}

uint64_t os_private_memory(void)
{
    return 0;
}

uint64_t os_peak_memory(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
    return (uint64_t)usage.ru_maxrss;
#else
    return (uint64_t)usage.ru_maxrss * KIB;
#endif
}

unsigned os_core_count(void)
{
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    return (unsigned)MAX(count, 1);
}

void os_prefer_short_turns(void)
{
}

bool os_peer_has_left(int socket)
{
    if (poll(&(struct pollfd){socket, POLLIN, 0}, 1, 0) <= 0)
        return false;
    ssize_t got = recv(socket, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT);
    return got == 0 || (got < 0 && errno == ECONNRESET);
}

void *memmem(const void *bytes, size_t size, const void *wanted, size_t wanted_size)
{
    const char *at = bytes;
    for (; size >= wanted_size; at++, size--)
        if (!wanted_size || (*at == *(const char *)wanted && memcmp(at, wanted, wanted_size) == 0))
            return (void *)at;
    return NULL;
}

void *mempcpy(void *to, const void *from, size_t size)
{
    return (char *)memcpy(to, from, size) + size;
}

void *memrchr(const void *bytes, int wanted, size_t size)
{
    const unsigned char *start = bytes;
    while (size--)
        if (start[size] == (unsigned char)wanted)
            return (void *)(start + size);
    return NULL;
}

char *strcasestr(const char *string, const char *wanted)
{
    for (size_t length = strlen(wanted); strncasecmp(string, wanted, length) != 0; string++)
        if (!*string)
            return NULL;
    return (char *)string;
}

char *strchrnul(const char *string, int wanted)
{
    return (char *)string + strcspn(string, (char[]){(char)wanted, '\0'});
}

static _Thread_local struct ordering {
    int (*compare)(const void *, const void *, void *);
    void *context;
} ordering;

static int compare_in_context(const void *left, const void *right)
{
    return ordering.compare(left, right, ordering.context);
}

void qsort_r(void *items, size_t count, size_t item_size,
             int (*compare)(const void *, const void *, void *), void *context)
{
    struct ordering outer = ordering;
    ordering = (struct ordering){compare, context};
    qsort(items, count, item_size, compare_in_context);
    ordering = outer;
}
