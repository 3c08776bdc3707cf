#include "base/parallel.h"

#include "base/os.h"

#include <pthread.h>

/* Long enough that threads rarely meet in one huge page of a 4-byte column. */
#define SLICE_LENGTH ((size_t)1 << 19)

struct loop {
    parallel_task *task;
    void *context;
    size_t count;
    atomic_size_t next;
    atomic_uint next_worker;
    pthread_mutex_t lock;
    size_t first_failed;
    struct error *error;
    atomic_bool lacked_memory; /* on a helper's thread, which has its own count */
};

unsigned parallel_core_count(void)
{
    unsigned count = os_core_count();
    return MIN(count, MAX_THREADS);
}

bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    bool started = pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE) == 0 &&
                   pthread_create(thread, &attributes, run, argument) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

static void *run_tasks(void *argument)
{
    struct loop *loop = argument;
    unsigned worker = loop->next_worker++;
    struct error error;
    for (size_t index = loop->next++; index < loop->count; index = loop->next++) {
        if (loop->task(loop->context, worker, index, &error))
            continue;
        loop->next = loop->count;
        pthread_mutex_lock(&loop->lock);
        if (index < loop->first_failed) {
            loop->first_failed = index;
            *loop->error = error;
        }
        pthread_mutex_unlock(&loop->lock);
    }
    return NULL;
}

static void *help(void *argument)
{
    struct loop *loop = argument;
    run_tasks(loop);
    if (memory_failures())
        loop->lacked_memory = true;
    return NULL;
}

bool parallel_for(unsigned threads, size_t count, parallel_task *task, void *context,
                  struct error *error)
{
    struct loop loop = {.task = task,
                        .context = context,
                        .count = count,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .first_failed = SIZE_MAX,
                        .error = error};
    pthread_t helpers[MAX_THREADS];
    unsigned started = 0;
    /* A thread that cannot start costs only speed. */
    while (started + 1 < MIN(threads, count) && thread_start(&helpers[started], help, &loop))
        started++;
    run_tasks(&loop);
    while (started)
        pthread_join(helpers[--started], NULL);
    if (loop.lacked_memory)
        note_memory_failure();
    return loop.first_failed == SIZE_MAX;
}

struct slicing {
    parallel_slice *slice;
    void *context;
    size_t count;
};

static bool run_slice(void *context, unsigned worker, size_t index, struct error *error)
{
    (void)error;
    const struct slicing *slicing = context;
    size_t begin = index * SLICE_LENGTH;
    slicing->slice(slicing->context, worker, begin, MIN(begin + SLICE_LENGTH, slicing->count));
    return true;
}

void parallel_slices(unsigned threads, size_t count, parallel_slice *slice, void *context)
{
    struct slicing slicing = {slice, context, count};
    struct error never;
    parallel_for(threads, (count + SLICE_LENGTH - 1) / SLICE_LENGTH, run_slice, &slicing, &never);
}
