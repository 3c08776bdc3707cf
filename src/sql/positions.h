/* Where nodes stand in the dominator tree, which the index gives only the other way round.
 *
 * The first few questions are answered by scanning the tree. Once that has cost as much as a column
 * of all the answers would, the column is built. */
#pragma once

#include "analysis/dominators/tree.h"

struct positions {
    uint64_t position_steps;
    uint64_t dominator_steps;
    u32_array position;  /* by node, plus one */
    u32_array dominator; /* by position: a position */
    uint32_t last_node_plus_one;
    uint32_t last_position;
};

void positions_free(struct positions *positions);

struct database;

/* NONE for NONE, for garbage, and after a failure. */
uint32_t position_of_node(struct database *database, uint32_t node);

/* The node that dominates the one at a position. NONE for NONE, for the root, and after a failure.
 */
uint32_t dominator_of_position(struct database *database, uint32_t position);
