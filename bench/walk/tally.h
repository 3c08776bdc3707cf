/* What both sides of the walk benchmark count, time and print. */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

struct tally {
    int64_t objects;
    int64_t references;
    double seconds;
    double cpu_seconds;
};

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline struct tally tally_start(void)
{
    return (struct tally){.seconds = seconds_on(CLOCK_MONOTONIC),
                          .cpu_seconds = seconds_on(CLOCK_PROCESS_CPUTIME_ID)};
}

/* The work of a callback: gives an object without a tag the next number. */
static inline void tally_reference(struct tally *tally, int64_t *tag)
{
    tally->references++;
    if (!*tag)
        *tag = ++tally->objects;
}

static inline void tally_print(const struct tally *tally)
{
    printf("{\"objects\": %" PRId64 ", \"references\": %" PRId64
           ", \"seconds\": %f, \"cpu_seconds\": %f}\n",
           tally->objects, tally->references, seconds_on(CLOCK_MONOTONIC) - tally->seconds,
           seconds_on(CLOCK_PROCESS_CPUTIME_ID) - tally->cpu_seconds);
    fflush(stdout);
}
