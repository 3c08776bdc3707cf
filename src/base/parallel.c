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
    double longest_task;       /* by the serial clock */
};

/* How far this thread's serial clock is behind its processor time. */
static _Thread_local double shared_seconds;

double parallel_serial_clock(void)
{
    return clock_seconds(CLOCK_THREAD_CPUTIME_ID) - shared_seconds;
}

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
    double longest = 0;
    double start = parallel_serial_clock();
    for (size_t index = loop->next++; index < loop->count; index = loop->next++) {
        bool done = loop->task(loop->context, worker, index, &error);
        double end = parallel_serial_clock();
        longest = MAX(longest, end - start);
        start = end;
        if (done)
            continue;
        loop->next = loop->count;
        pthread_mutex_lock(&loop->lock);
        if (index < loop->first_failed) {
            loop->first_failed = index;
            *loop->error = error;
        }
        pthread_mutex_unlock(&loop->lock);
    }
    pthread_mutex_lock(&loop->lock);
    loop->longest_task = MAX(loop->longest_task, longest);
    pthread_mutex_unlock(&loop->lock);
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
    struct error unwanted;
    if (count <= 1)
        return !count || task(context, 0, 0, error ? error : &unwanted);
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
    double start = parallel_serial_clock();
    run_tasks(&loop);
    while (started)
        pthread_join(helpers[--started], NULL);
    double end = parallel_serial_clock();
    shared_seconds += end - start - loop.longest_task;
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
