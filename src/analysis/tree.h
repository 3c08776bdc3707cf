/* The dominator tree, laid out in its own preorder, so that all that a node retains is the range
 * of positions from its own up to `end`. A retained size is then the difference of two running
 * totals, and a question about a subtree is a sequential scan. The root is at position 0. */
#pragma once

#include "base/parallel.h"
#include "heap/heap.h"

struct amount {
    uint64_t count;
    uint64_t bytes;
};

struct tree {
    /* By position. */
    u32_array node;
    u32_array end;
    u32_array shape;
    struct ascending bytes_before; /* one more entry than there are positions */

    u8_array strength; /* by node */
    struct amount by_strength[STRENGTH_COUNT];
};

bool tree_build(struct tree *tree, struct heap *heap, struct work *work, struct error *error);
void tree_list_columns(struct tree *tree, struct columns *columns);

HOT_INLINE uint64_t tree_retained(const struct tree *tree, uint32_t position)
{
    return ascending_get(&tree->bytes_before, tree->end.at[position]) -
           ascending_get(&tree->bytes_before, position);
}

HOT_INLINE uint32_t tree_type_at(const struct tree *tree, const struct heap *heap,
                                 uint32_t position)
{
    return heap->shapes.at[tree->shape.at[position]].type;
}

#define FOR_EACH_CHILD(child, tree, parent)                                   \
    for (uint32_t child = (parent) + 1, child##_end = (tree)->end.at[parent]; \
         (child) < child##_end; (child) = (tree)->end.at[child])

/* All the reachable objects, however weakly. */
struct amount tree_reachable(const struct tree *tree);

/* A scan of the tree; for several nodes, use a locator. NONE for garbage. */
uint32_t tree_position_of(const struct tree *tree, uint32_t node);

/* The positions from the root down to `position`. */
bool tree_ancestors(const struct tree *tree, uint32_t position, u32_array *ancestors,
                    struct error *error);

/* Puts positions in order, and leaves out NONE and those that lie at or under another. */
void keep_outermost(const struct tree *tree, u32_array *positions);

/* No position may lie under another. */
uint64_t tree_retained_by_all(const struct tree *tree, const u32_array *positions);

/* The child that retains most; NONE if there is none. */
uint32_t tree_heaviest_child(const struct tree *tree, uint32_t position);
