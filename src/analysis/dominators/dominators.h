#pragma once

#include "analysis/dominators/tree.h"
#include "base/bits.h"
#include "base/bitset.h"
#include "base/parallel.h"
#include "heap/graph.h"
#include "heap/heap.h"

/* The reachable nodes, numbered from the root's 0 so that a dominator comes before all that it
 * dominates. */
struct dominators {
    u32_array node;
    u32_array dominator; /* the number of the immediate one; the root's is 0 */

    /* Numbers that cut those up to the last into parts, in which every dominator is the root or in
     * the same part. It may be empty. */
    u32_array part_ends;

    /* For tests, which hold the first to near linear. */
    uint64_t steps;        /* taken in climbing trees */
    uint32_t largest_part; /* the most nodes that one thread had to solve at once */
    uint32_t in_twigs;     /* nodes that a search of the whole graph left to all cores */
};

/* The dominators are the same either way, but by regions the root's children come in another order.
 * AS_A_WHOLE is the plain way, without twigs. */
enum dominator_method { AS_SUITS, AS_A_WHOLE, BY_REGIONS };

/* O((n + m) log n) on any graph, and near linear on real ones. */
bool dominators_find_as(enum dominator_method method, const struct graph *graph, struct work *work,
                        struct dominators *result, struct error *error);

static inline bool dominators_find(const struct graph *graph, struct work *work,
                                   struct dominators *result, struct error *error)
{
    return dominators_find_as(AS_SUITS, graph, work, result, error);
}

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
