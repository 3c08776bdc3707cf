/* A count of bytes runs down, and the block that takes it below zero is a sample that stands for
 * the whole interval. A block as large as the interval always is one, and stands for itself. */
#include "python/allocs/sampling.h"

#include "common/interposer.h"
#include "python/allocs/block_names.h"
#include "python/allocs/samples.h"
#include "python/blocks.h"
#include "python/modules.h"
#include "python/recorder.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

/* pymalloc passes larger blocks on to malloc, which must not count them again. */
#define LARGEST_SMALL_BLOCK 512

static const struct interposer *interposer;
static atomic_bool is_on;

/* All of this is under the GIL. */
static struct {
    int64_t bytes_left;
    int paused;
    PyMemAllocatorEx buffers;
    PyMemAllocatorEx objects;

    /* An object has no class until after its allocation, so its sample waits for the next call.
     * Meanwhile `bytes_left` is negative, to catch that, and its value is kept here. */
    struct sample unnamed;
    int64_t bytes_left_later;
} python;

void sampling_mute(void)
{
    if (interposer)
        interposer->mute(1);
}

void sampling_unmute(void)
{
    if (interposer)
        interposer->mute(-1);
}

/* Uneven, so as not to fall in step with a loop. */
static int64_t next_distance(void)
{
    static _Atomic uint64_t state;
    uint64_t bits = atomic_fetch_add(&state, 0x9e3779b97f4a7c15U);
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return (int64_t)(recorder.settings.interval / 2 + (bits >> 32) % recorder.settings.interval);
}

/* The size has been taken off the count. Returns the bytes that the block stands for, or 0. */
static uint64_t weigh(size_t size, int64_t *bytes_left)
{
    uint64_t bytes = 0;
    if (size >= recorder.settings.interval) {
        *bytes_left += (int64_t)size;
        return size;
    }
    for (; *bytes_left < 0; *bytes_left += next_distance())
        bytes += recorder.settings.interval;
    return bytes;
}

/* Ends the sample of what realloc was given, unless that goes on as the new block's. */
static uint64_t weigh_successor(char *block, size_t size, const void *old, int64_t *bytes_left)
{
    uint64_t bytes = weigh(size, bytes_left);
    if (!old || !filter_may_have(samples_filter, old))
        return bytes;
    if (samples_resize(old, block, size))
        return 0;
    samples_end(old);
    return bytes;
}

/* ---- Python's allocator ---- */

/* Another interpreter may have a GIL of its own. */
static bool is_sampling(void)
{
    if (is_on && PyInterpreterState_Head() != PyInterpreterState_Main())
        is_on = false;
    return is_on;
}

static void name_last_sample(void)
{
    struct sample sample = python.unnamed;
    name_buffer name;
    if (!sample.block)
        return;
    python.unnamed.block = NULL;
    samples_expect(sample.block, -1);
    python.bytes_left = python.bytes_left_later;
    samples_add(sample, name_python_block(sample.block, sample.size, name));
}

enum request { MALLOC, CALLOC, REALLOC };

static void *pass_on(const PyMemAllocatorEx *next, enum request request, void *old, size_t size)
{
    return request == MALLOC   ? next->malloc(next->ctx, size)
           : request == CALLOC ? next->calloc(next->ctx, 1, size)
                               : next->realloc(next->ctx, old, size);
}

static void take_sample(const PyMemAllocatorEx *next, struct sample sample, bool is_fresh)
{
    sample.origin = origin_here();
    if (next != &python.objects) {
        samples_add(sample, BUFFER_NAME);
        return;
    }
    /* A buffer must not pass for the object that was there before it. */
    if (is_fresh)
        memset(sample.block, 0, Py_MIN(sample.size, LARGEST_HEADER + sizeof(PyObject)));
    python.unnamed = sample;
    samples_expect(sample.block, 1);
    python.bytes_left_later = python.bytes_left;
    python.bytes_left = -1;
}

/* Python has refused any size that would overflow. */
__attribute__((noinline)) static void *allocate_slowly(const PyMemAllocatorEx *next,
                                                       enum request request, void *old, size_t size)
{
    sampling_mute();
    if (python.unnamed.block && is_sampling())
        name_last_sample();
    char *block = pass_on(next, request, old, size);
    bool is_due = block && (python.bytes_left -= (int64_t)size) < 0;
    if ((is_due || (block && old && filter_may_have(samples_filter, old))) && is_sampling()) {
        int saved = errno;
        uint64_t bytes = weigh_successor(block, size, old, &python.bytes_left);
        if (bytes && !python.paused)
            take_sample(next, (struct sample){block, size, .bytes = bytes}, request == MALLOC);
        errno = saved;
    } else if (is_due) {
        python.bytes_left = INT64_MAX;
    }
    sampling_unmute();
    return block;
}

__attribute__((noinline)) static void free_slowly(const PyMemAllocatorEx *next, void *block)
{
    if (block && is_sampling()) {
        int saved = errno;
        sampling_mute();
        name_last_sample();
        samples_end(block);
        sampling_unmute();
        errno = saved;
    }
    next->free(next->ctx, block);
}

static inline bool passes_unsampled(size_t size)
{
    int64_t left = python.bytes_left - (int64_t)size;
    if (__builtin_expect(size > LARGEST_SMALL_BLOCK || left < 0, 0))
        return false;
    python.bytes_left = left;
    return true;
}

/* Each domain has hooks of its own, which share the context of those behind them, so that in the
 * usual case they only jump there. */
#define DEFINE_HOOKS(domain)                                                                       \
    static void *domain##_malloc(void *context, size_t size)                                       \
    {                                                                                              \
        return passes_unsampled(size) ? python.domain.malloc(context, size)                        \
                                      : allocate_slowly(&python.domain, MALLOC, NULL, size);       \
    }                                                                                              \
    static void *domain##_calloc(void *context, size_t count, size_t size)                         \
    {                                                                                              \
        return passes_unsampled(count * size)                                                      \
                   ? python.domain.calloc(context, count, size)                                    \
                   : allocate_slowly(&python.domain, CALLOC, NULL, count * size);                  \
    }                                                                                              \
    static void *domain##_realloc(void *context, void *old, size_t size)                           \
    {                                                                                              \
        return !filter_may_have(samples_filter, old) && passes_unsampled(size)                     \
                   ? python.domain.realloc(context, old, size)                                     \
                   : allocate_slowly(&python.domain, REALLOC, old, size);                          \
    }                                                                                              \
    static void domain##_free(void *context, void *block)                                          \
    {                                                                                              \
        if (__builtin_expect(filter_may_have(samples_filter, block), 0))                           \
            free_slowly(&python.domain, block);                                                    \
        else                                                                                       \
            python.domain.free(context, block);                                                    \
    }                                                                                              \
    static void domain##_hook(PyMemAllocatorDomain which)                                          \
    {                                                                                              \
        PyMem_GetAllocator(which, &python.domain);                                                 \
        PyMem_SetAllocator(which,                                                                  \
                           &(PyMemAllocatorEx){python.domain.ctx, domain##_malloc,                 \
                                               domain##_calloc, domain##_realloc, domain##_free}); \
    }

DEFINE_HOOKS(buffers)
DEFINE_HOOKS(objects)

/* ---- malloc ---- */

static void on_malloc_due(void *block, size_t size, const void *old, const void *caller,
                          int64_t *bytes_left)
{
    static QUICK_THREAD_LOCAL bool has_count;
    name_buffer name;
    /* A short thread is to be sampled as often for its bytes as a long one. */
    if (!has_count)
        *bytes_left += next_distance() * (next_distance() % 1024) / 1024;
    has_count = true;
    uint64_t bytes = weigh_successor(block, size, old, bytes_left);
    /* Under PYTHONMALLOC=malloc, Python's own hooks call it for the blocks that they count. */
    if (bytes && is_on && !(is_interpreter_address(caller) && !python_has_pools()))
        samples_add((struct sample){block, size, bytes, .origin = origin_here()},
                    name_native_block(caller, name));
}

void sampling_pause(void)
{
    sampling_mute();
    if (is_sampling())
        name_last_sample();
    python.paused++;
}

void sampling_resume(void)
{
    python.paused--;
    sampling_unmute();
}

/* Other handlers of a fork may call malloc while the samples are locked. */
void sampling_start(void)
{
    static const struct malloc_listener LISTENER = {on_malloc_due, samples_end, samples_filter};
    interposer = dlsym(RTLD_DEFAULT, INTERPOSER_SYMBOL);
    samples_start(recorder.recording);
    pthread_atfork(sampling_mute, sampling_unmute, sampling_unmute);
    python.bytes_left = next_distance();
    is_on = true;
    buffers_hook(PYMEM_DOMAIN_MEM);
    objects_hook(PYMEM_DOMAIN_OBJ);
    if (interposer)
        interposer->listen(&LISTENER);
}

void sampling_stop(void)
{
    if (interposer)
        interposer->listen(NULL);
    if (!is_sampling())
        return;
    name_last_sample();
    samples_flush();
    is_on = false;
}
