/* Time in ticks: the processor's counter where the kernel trusts it, or else nanoseconds. */
#pragma once

#include "probe/layout.h"

#include <time.h>

/* One moment on both clocks. */
struct clock_point {
    uint64_t ticks;
    uint64_t nanoseconds; /* CLOCK_MONOTONIC */
};

enum hfr_clock clock_choose(void);
uint64_t clock_nanoseconds(clockid_t which);
struct clock_point clock_take_point(enum hfr_clock clock);

HOT_INLINE uint64_t clock_ticks(enum hfr_clock clock)
{
    if (LIKELY(clock == HFR_CLOCK_COUNTER)) {
#if defined(__x86_64__)
        return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
        uint64_t ticks;
        __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
        return ticks;
#endif
    }
    return clock_nanoseconds(CLOCK_MONOTONIC);
}
