#include "base/progress.h"

#include "base/os.h"
#include "base/parallel.h"

double clock_seconds(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void progress_begin(struct progress *progress, const char *name, uint64_t total)
{
    struct phase_clocks now = {clock_seconds(CLOCK_MONOTONIC),
                               clock_seconds(CLOCK_PROCESS_CPUTIME_ID), parallel_serial_clock()};
    struct phase_clocks start = progress->phase_start;
    struct phase_clocks taken = {now.wall - start.wall, now.processor - start.processor,
                                 now.serial - start.serial};

    const char *ending = progress->phase;
    if (ending && progress->finished_count < PROGRESS_MAX_PHASES)
        progress->finished[progress->finished_count++] =
            (struct phase_time){ending, taken, os_peak_memory()};
    progress->phase_start = now;
    progress->done = 0;
    progress->total = total;
    progress->phase = name;
}
