/* Adds up a recording's samples of allocations by stack and class, into estimates of the bytes that
 * were allocated there and of those that have outlived a collection. */
#pragma once

#include "formats/recording/recorded.h"

/* Estimates for one class at one stack. */
struct survivors {
    hf_stack stack;
    hf_name class_name;
    double allocated_bytes;
    double allocated_objects;
    double live_bytes; /* that outlived the last collection to judge them */
    double live_objects;
    double byte_nanoseconds; /* the live bytes, each times its age */
    uint64_t oldest;         /* an age in nanoseconds */
    uint64_t live_samples;
};

struct survival {
    ARRAY(struct survivors) rows;
    bool present;
    uint64_t samples;
    uint64_t collections;
    uint64_t not_followed; /* samples that the binding had no room for */
    double unjudged_bytes; /* made since the last collection */
    uint64_t duration;     /* to the last event, in nanoseconds */
};

/* `survival` starts zeroed, and must be freed even after a failure. */
bool survival_read(struct survival *survival, const struct recorded *recorded, struct error *error);
void survival_free(struct survival *survival);
