#include "base/progress.h"

#include "base/os.h"

#include <time.h>

void progress_begin(struct progress *progress, const char *name, uint64_t total)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;

    const char *ending = progress->phase;
    if (ending && progress->finished_count < PROGRESS_MAX_PHASES)
        progress->finished[progress->finished_count++] =
            (struct phase_time){ending, now - progress->phase_start, os_peak_memory()};
    progress->phase_start = now;
    progress->done = 0;
    progress->total = total;
    progress->phase = name;
}
