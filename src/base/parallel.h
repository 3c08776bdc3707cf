/* Parallel loops. Results must never depend on how many threads ran them. */
#pragma once

#include "base/error.h"
#include "base/progress.h"

#include <pthread.h>

#define MAX_THREADS 256

/* Of a thread that does a command's work. It is Linux's usual size; macOS's is 512 KiB. */
#define THREAD_STACK_SIZE (8 * MIB)

/* As `pthread_create`, with a stack of that size. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* What every long computation is given. */
struct work {
    unsigned threads; /* 1 to MAX_THREADS */
    struct progress progress;
};

/* The cores that this process may use. */
unsigned parallel_core_count(void);

/* This thread's processor time in seconds, with each parallel loop counted as its longest task. It
 * is the time that the work would take on any number of cores, however busy these are. */
double parallel_serial_clock(void);

/* `worker` is below the thread count, and no two tasks run with the same one at once. */
typedef bool parallel_task(void *context, unsigned worker, size_t index, struct error *error);

/* Runs tasks 0 to count - 1. They start in order, so a task may wait for an earlier one. After a
 * failure no more start, and the error reported is that of the earliest task that failed. */
bool parallel_for(unsigned threads, size_t count, parallel_task *task, void *context,
                  struct error *error);

/* Cuts 0 to count - 1 into slices, for loops that cannot fail. */
typedef void parallel_slice(void *context, unsigned worker, size_t begin, size_t end);
void parallel_slices(unsigned threads, size_t count, parallel_slice *slice, void *context);

/* Lets the tasks of a parallel loop do one part of their work in order. Every task must take its
 * turn, even one that has failed, or later ones would wait for ever. */
struct turns {
    pthread_mutex_t lock;
    pthread_cond_t passed;
    size_t current;
};

#define FIRST_TURN ((struct turns){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0})

/* Returns at once if the task has its turn already. */
static inline void turn_await(struct turns *turns, size_t task)
{
    pthread_mutex_lock(&turns->lock);
    while (turns->current != task)
        pthread_cond_wait(&turns->passed, &turns->lock);
    pthread_mutex_unlock(&turns->lock);
}

static inline void turn_pass(struct turns *turns)
{
    pthread_mutex_lock(&turns->lock);
    turns->current++;
    pthread_cond_broadcast(&turns->passed);
    pthread_mutex_unlock(&turns->lock);
}
