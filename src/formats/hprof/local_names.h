/* Joins the agent's locals to the dump's, which have only a thread, a depth and an order. */
#pragma once

#include "formats/hprof/companion_layout.h"
#include "formats/hprof/reading.h"
#include "formats/recording/recorded.h"

struct recorded_local {
    uint64_t values[LOCAL_COLUMNS];
    size_t order; /* a slot has several if its object was optimised away */
};

typedef ARRAY(struct recorded_local) recorded_locals;

/* A frame gets its slots and names only if the two agree on its method, its line, and the number
 * and sizes of what it holds. Sorts `locals`. */
bool hprof_name_locals(struct reading *reading, struct inspector *inspector,
                       const struct definitions *definitions, recorded_locals *locals,
                       struct error *error);
