/* What refers to a few nodes, found in one pass over all edges. This is for commands that are not
 * worth a reverse index. */
#pragma once

#include "analysis/dominators/tree.h"

/* Gives pair_key(to, from), in order, for each strong edge from a strongly reachable node to one of
 * the wanted ones. */
bool scan_for_referrers(const struct heap *heap, const struct tree *tree, const bitset *wanted,
                        unsigned threads, u64_array *edges, struct error *error);

/* The same for one node, from garbage and the weakly held too. */
bool scan_for_all_referrers(const struct heap *heap, uint32_t node, unsigned threads,
                            u64_array *edges, struct error *error);

/* The index of the first of those that leads to the node, or of where it would be. */
size_t first_edge_to(const u64_array *edges, uint32_t node);
