/* Preloaded. Allocation number $FAIL_ALLOCATION fails, counting from 1.
 * With 0 none does, and their number is the last line of standard error. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define NEXT(function)                                                        \
    __extension__({                                                           \
        static __typeof__(function) *next;                                    \
        next ? next : (next = (__typeof__(next))dlsym(RTLD_NEXT, #function)); \
    })

static long doomed = -1;
static atomic_long count;

__attribute__((constructor)) static void begin(void)
{
    const char *number = getenv("FAIL_ALLOCATION");
    backtrace(&(void *){0}, 1); /* its first call loads a library, which cannot be done in malloc */
    doomed = number ? strtol(number, NULL, 10) : -1;
}

__attribute__((destructor)) static void end(void)
{
    if (doomed == 0)
        fprintf(stderr, "%ld\n", count);
}

/* libdw uses some of what it gets without looking. */
static bool is_for_libdw(void)
{
    void *frames[64];
    Dl_info module;
    for (int i = backtrace(frames, sizeof frames / sizeof *frames); i--;)
        if (dladdr(frames[i], &module) && strstr(module.dli_fname, "/libdw."))
            return true;
    return false;
}

static bool fails(void)
{
    if (doomed < 0 || ++count != doomed || is_for_libdw())
        return false;
    errno = ENOMEM;
    return true;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
void *malloc(size_t size)
{
    return fails() ? NULL : NEXT(malloc)(size);
}

void *calloc(size_t items, size_t size)
{
    return fails() ? NULL : NEXT(calloc)(items, size);
}

void *realloc(void *old, size_t size)
{
    return fails() ? NULL : NEXT(realloc)(old, size);
}

void *mmap(void *place, size_t size, int protection, int flags, int fd, off_t offset)
{
    return fails() ? MAP_FAILED : NEXT(mmap)(place, size, protection, flags, fd, offset);
}

void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    return fails() ? MAP_FAILED : NEXT(mremap)(old, old_size, size, flags);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
