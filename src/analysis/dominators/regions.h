/* Cuts a tangled graph into regions whose dominators can be found apart from each other.
 *
 * In a tangled heap most shared objects are dominated by the root alone. A node that is known to be
 * is settled: no edge to it matters any more. A region is a tree that was grown from one settled
 * node, its head, and every edge from one region to another leads to a settled node. */
#pragma once

#include "analysis/dominators/dominators.h"

struct regions {
    /* A bit for each node. Both are empty if too few nodes could be settled to be worth it. */
    u64_array is_settled;
    u64_array is_head;

    /* pair_key(head, node), by head, of those that were settled when already in a region. */
    u64_array latecomers;
};

/* The joins have been counted. The result does not depend on the number of threads. */
bool find_regions(const struct graph *graph, const bitset *joins, uint32_t join_count,
                  struct work *work, struct regions *regions, struct error *error);
void regions_free(struct regions *regions);
