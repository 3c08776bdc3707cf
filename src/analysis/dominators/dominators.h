#pragma once

#include "base/parallel.h"
#include "heap/graph.h"

/* The reachable nodes, numbered from the root's 0 so that a dominator comes before all that it
 * dominates. */
struct dominators {
    u32_array node;
    u32_array dominator;  /* the number of the immediate one; the root's is 0 */
    u64_array is_reached; /* a bit for each node */
    uint64_t steps;       /* taken in climbing trees, which tests hold to near linear */
};

/* O((n + m) log n) on any graph, and near linear on real ones. */
bool dominators_find(const struct graph *graph, struct work *work, struct dominators *result,
                     struct error *error);
void dominators_free(struct dominators *dominators);
