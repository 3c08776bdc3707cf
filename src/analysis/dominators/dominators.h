#pragma once

#include "analysis/dominators/tree.h"
#include "base/bitset.h"
#include "base/parallel.h"
#include "heap/graph.h"
#include "heap/heap.h"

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

/* Finds the joins: the root, and the nodes with more than one incoming edge. */
bool find_joins(const struct graph *graph, unsigned threads, bitset *joins, struct error *error);

/* Fills in the tree's columns by position, and uses up `found`. */
bool lay_out_in_preorder(struct tree *tree, const struct heap *heap, struct dominators *found,
                         unsigned threads, struct error *error);

/* Takes the dominators of the strong graph and appends the other reachable nodes. Sets each node's
 * `strength`. */
bool add_weakly_reachable(const struct heap *heap, struct work *work, struct dominators *dominators,
                          u8_array *strength, struct error *error);
