/* The sampled blocks that are still allocated, and their events in the recording. Any thread may
 * call these, with or without the GIL, but only with malloc's interposer muted. */
#pragma once

#include "common/address_filter.h"
#include "python/cpython.h"

/* Where a sample was taken. It lasts as long as the process. */
struct origin {
    hf_stack stack;
    size_t depth;
    struct hf_frame frames[];
};

struct sample {
    char *block;
    size_t size;
    uint64_t bytes; /* that it stands for */
    const struct origin *origin;
    uint64_t number; /* in the recording */
};

/* Only this file writes to it. */
extern __attribute__((visibility("hidden"))) uint8_t samples_filter[FILTER_SIZE];

void samples_start(hf_recording *recording);

/* In a frozen copy: records no more. False if another thread was changing the samples at the fork.
 */
bool samples_freeze(void);

/* Of the calling thread; NULL without memory. */
const struct origin *origin_here(void);

/* Gives the sample its number. `class_name` may be NULL. */
void samples_add(struct sample sample, const char *class_name);

/* Has a block pass the filter before it is added, with 1, and no longer with -1. */
void samples_expect(const void *block, int change);

/* Does nothing for a block that is no sample. */
void samples_end(const void *block);

/* A large block that grows a little at a time would otherwise be sampled at every step. False if it
 * was no such sample, or has changed too much to stay one. */
bool samples_resize(const void *old, char *block, size_t size);

/* Records the deaths that other threads have left to be. */
void samples_flush(void);

/* A copy, by origin, which the caller frees. False without memory. */
bool samples_list(struct sample **list, size_t *count);
