/* Checks what heap.h promises of a heap, whatever file it came from. Builds that keep assertions
 * run it on every heap that they read. It takes one pass over each column, and no memory. */
#pragma once

#include "heap/heap.h"

/* The first invariant that does not hold, as its source text; NULL if all do. */
const char *heap_broken_invariant(const struct heap *heap);

/* For the verifiers. */
#define INVARIANT(condition)   \
    do {                       \
        if (!(condition))      \
            return #condition; \
    } while (0)
