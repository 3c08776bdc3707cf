/* Where some nodes stand in the dominator tree, found in one pass over it. This is for commands
 * that are not worth a reverse index. */
#pragma once

#include "analysis/dominators/tree.h"

struct locator {
    bitset wanted;
    u32_array positions; /* by rank in `wanted`, plus one */
};

bool locator_init(struct locator *locator, const struct heap *heap, struct error *error);
void locator_free(struct locator *locator);

/* `node` may be NONE. */
static inline void locator_want(struct locator *locator, uint32_t node)
{
    if (node != NONE)
        bitset_add(&locator->wanted, node);
}

bool locator_run(struct locator *locator, const struct tree *tree, unsigned threads,
                 struct error *error);

/* Replaces each node by its position, with a locator of its own. */
bool locate_all(const struct heap *heap, const struct tree *tree, unsigned threads, uint32_t *nodes,
                size_t count, struct error *error);

/* Of a wanted node; NONE for garbage and for NONE. */
static inline uint32_t locator_position(const struct locator *locator, uint32_t node)
{
    return node == NONE ? NONE : locator->positions.at[bitset_rank(&locator->wanted, node)] - 1;
}
