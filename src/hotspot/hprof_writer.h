/* Writes the objects that marking found as HPROF, with the records that the JVM's own dump has.
 * They go in the order of their addresses and nothing is written twice, so the output can be a
 * stream. */
#pragma once

#include "hotspot/marking.h"

typedef bool byte_taker(void *context, const uint8_t *bytes, size_t size);

struct hprof_output {
    void *context;
    byte_taker *write;
    uint64_t time;       /* in milliseconds since 1970, or 0 */
    const char *origin;  /* what it was read from, or NULL */
    const char *partial; /* why objects are missing, or NULL */
};

uint64_t hprof_time_now(void);

/* False with no failure in `marking->vm` if `write` failed. */
bool write_hprof(struct marking *marking, const struct hprof_output *output);
