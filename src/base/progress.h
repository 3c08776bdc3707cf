/* What the work is doing, for a progress bar or a benchmark to watch from another thread. */
#pragma once

#include "base/common.h"

#include <stdatomic.h>
#include <time.h>

#define PROGRESS_MAX_PHASES 64

struct phase_clocks {
    double wall;
    double processor; /* of all threads */
    double serial;    /* see `parallel_serial_clock` */
};

struct phase_time {
    const char *name;
    struct phase_clocks seconds;
    uint64_t peak_memory; /* of the process so far */
};

struct progress {
    _Atomic(const char *) phase;
    atomic_uint_fast64_t done;
    atomic_uint_fast64_t total; /* 0 if unknown */

    /* These belong to the thread that begins phases. */
    struct phase_clocks phase_start;
    unsigned finished_count;
    struct phase_time finished[PROGRESS_MAX_PHASES];
};

double clock_seconds(clockid_t clock);

/* Ends the current phase and begins the named one; NULL begins none. `name` must be static. */
void progress_begin(struct progress *progress, const char *name, uint64_t total);

static inline void progress_advance(struct progress *progress, uint64_t amount)
{
    atomic_fetch_add_explicit(&progress->done, amount, memory_order_relaxed);
}
