#include "probe/clock.h"

#include "probe/guest.h"

#include <string.h>

#define CLOCK_SOURCE "/sys/devices/system/clocksource/clocksource0/current_clocksource"
#define ATTEMPTS 3

/* The kernel uses the counter only if it runs evenly and agrees between cores. */
enum hfr_clock clock_choose(void)
{
    char source[32] = "";
    guest_read_file(CLOCK_SOURCE, source, sizeof source - 1);
#if defined(__x86_64__)
    if (strcmp(source, "tsc\n") == 0)
        return HFR_CLOCK_COUNTER;
#elif defined(__aarch64__)
    if (strcmp(source, "arch_sys_counter\n") == 0)
        return HFR_CLOCK_COUNTER;
#endif
    return HFR_CLOCK_MONOTONIC;
}

uint64_t clock_nanoseconds(clockid_t which)
{
    struct timespec now = {0};
    clock_gettime(which, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The quickest of a few attempts is the one that nothing interrupted. */
struct clock_point clock_take_point(enum hfr_clock clock)
{
    struct clock_point best = {0};
    uint64_t quickest = UINT64_MAX;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        uint64_t before = clock_ticks(clock);
        uint64_t nanoseconds = clock_nanoseconds(CLOCK_MONOTONIC);
        uint64_t took = clock_ticks(clock) - before;
        if (took <= quickest) {
            quickest = took;
            best.ticks = clock == HFR_CLOCK_COUNTER ? before + took / 2 : nanoseconds;
            best.nanoseconds = nanoseconds;
        }
    }
    return best;
}
