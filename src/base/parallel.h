/* Parallel loops. Results must never depend on how many threads ran them. */
#pragma once

#include "base/error.h"
#include "base/progress.h"

#define MAX_THREADS 256

/* What every long computation is given. */
struct work {
    unsigned threads; /* 1 to MAX_THREADS */
    struct progress progress;
};

/* The cores that this process may use. */
unsigned parallel_core_count(void);

/* `worker` is below the thread count, and no two tasks run with the same one at once. */
typedef bool parallel_task(void *context, unsigned worker, size_t index, struct error *error);

/* Runs tasks 0 to count - 1. They start in order, so a task may wait for an earlier one. After a
 * failure no more start, and the error reported is that of the earliest task that failed. */
bool parallel_for(unsigned threads, size_t count, parallel_task *task, void *context,
                  struct error *error);

/* Cuts 0 to count - 1 into slices, for loops that cannot fail. */
typedef void parallel_slice(void *context, unsigned worker, size_t begin, size_t end);
void parallel_slices(unsigned threads, size_t count, parallel_slice *slice, void *context);
