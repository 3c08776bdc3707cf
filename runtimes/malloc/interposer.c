/* Stands before whichever malloc the process would have used. Until a binding listens, it only
 * passes calls on. */
#include "common/interposer.h"

#include "common/macros.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>

#define EXPORTED __attribute__((visibility("default")))
#define RARELY(condition) __builtin_expect(!!(condition), 0)

EXPORTED void *malloc(size_t size);
EXPORTED void *calloc(size_t count, size_t size);
EXPORTED void *realloc(void *old, size_t size);
EXPORTED void free(void *block);
EXPORTED void *memalign(size_t alignment, size_t size);
EXPORTED void *aligned_alloc(size_t alignment, size_t size);
EXPORTED int posix_memalign(void **block, size_t alignment, size_t size);

static struct {
    __typeof__(malloc) *malloc;
    __typeof__(calloc) *calloc;
    __typeof__(realloc) *realloc;
    __typeof__(free) *free;
    __typeof__(memalign) *memalign;
    __typeof__(aligned_alloc) *aligned_alloc;
    __typeof__(posix_memalign) *posix_memalign;
} next;

static const struct malloc_listener *_Atomic listener;

static QUICK_THREAD_LOCAL struct {
    int64_t bytes_left;
    int muted;
} thread;

/* The first call comes before there is a second thread, since making one allocates. Before glibc
 * 2.34 dlsym calls calloc, and does without if that fails. */
__attribute__((noinline, cold)) static bool find_next(void)
{
    if (thread.muted)
        return false;
    thread.muted++;
#define FIND(name) next.name = (__typeof__(name) *)dlsym(RTLD_NEXT, #name)
    FIND(free), FIND(malloc), FIND(calloc), FIND(realloc);
    FIND(memalign), FIND(aligned_alloc), FIND(posix_memalign);
    thread.muted--;
    return true;
}

#define HAS_NEXT(name) (!RARELY(!next.name) || find_next())

static inline bool is_due(size_t size)
{
    return atomic_load_explicit(&listener, memory_order_relaxed) && !thread.muted &&
           size <= PTRDIFF_MAX / 2 && RARELY((thread.bytes_left -= (int64_t)size) < 0);
}

static inline bool may_be_sample(const void *block)
{
    const struct malloc_listener *current = atomic_load_explicit(&listener, memory_order_acquire);
    return current && RARELY(filter_may_have(current->filter, block)) && block && !thread.muted;
}

/* A request that failed counts for nothing. */
__attribute__((noinline)) static void *tell_due(void *block, size_t size, const void *old,
                                                const void *caller)
{
    const struct malloc_listener *current = listener;
    int saved = errno;
    thread.muted++;
    if (block && current)
        current->on_due(block, size, old, caller, &thread.bytes_left);
    else
        thread.bytes_left += (int64_t)size;
    thread.muted--;
    errno = saved;
    return block;
}

__attribute__((noinline)) static void tell_freed(const void *block)
{
    const struct malloc_listener *current = listener;
    int saved = errno;
    thread.muted++;
    if (current)
        current->on_freed(block);
    thread.muted--;
    errno = saved;
}

/* In the usual case the call is a jump. */
#define ALLOCATE(name, size, ...)                                                                \
    (!HAS_NEXT(name) ? NULL                                                                      \
     : is_due(size)  ? tell_due(next.name(__VA_ARGS__), size, NULL, __builtin_return_address(0)) \
                     : next.name(__VA_ARGS__))

void *malloc(size_t size)
{
    return ALLOCATE(malloc, size, size);
}

void *calloc(size_t count, size_t size)
{
    return ALLOCATE(calloc, count * size, count, size);
}

void *memalign(size_t alignment, size_t size)
{
    return ALLOCATE(memalign, size, alignment, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return ALLOCATE(aligned_alloc, size, alignment, size);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    int failure = HAS_NEXT(posix_memalign) ? next.posix_memalign(block, alignment, size) : ENOMEM;
    if (!failure && is_due(size))
        tell_due(*block, size, NULL, __builtin_return_address(0));
    return failure;
}

void *realloc(void *old, size_t size)
{
    if (!HAS_NEXT(realloc))
        return NULL;
    void *block = next.realloc(old, size);
    if (block && is_due(size))
        return tell_due(block, size, old, __builtin_return_address(0));
    if ((block || !size) && may_be_sample(old))
        tell_freed(old);
    return block;
}

void free(void *block)
{
    if (may_be_sample(block))
        tell_freed(block);
    if (HAS_NEXT(free))
        next.free(block);
}

static void set_listener(const struct malloc_listener *new_listener)
{
    listener = new_listener;
}

static void mute(int change)
{
    thread.muted += change;
}

EXPORTED const struct interposer holdfast_interposer_1 = {set_listener, mute};
