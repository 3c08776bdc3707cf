/* The dominator tree, laid out in its own preorder, so that all that a node retains is the range
 * of positions from its own up to its end. A retained size is then the difference of two running
 * totals, and a question about a subtree is a sequential scan. The root is at position 0. */
#pragma once

#include "base/parallel.h"
#include "heap/strengths.h"

struct amount {
    uint64_t count;
    uint64_t bytes;
};

struct tree {
    /* By position. */
    u32_array node;
    struct narrow descendants;
    struct narrow shapes;
    struct packed bytes_before; /* one more entry than there are positions */
    uint32_t size_shift;        /* the low bits that no size has, which that leaves out */

    struct strengths strength;
    struct amount by_strength[STRENGTH_COUNT];
};

/* Packs the heap first, if that is still to be done, and then changes nothing in it. */
bool tree_build(struct tree *tree, struct heap *heap, struct work *work, struct error *error);
void tree_list_columns(struct tree *tree, struct columns *columns);

HOT_INLINE uint32_t tree_end(const struct tree *tree, size_t position)
{
    return (uint32_t)(position + 1 + narrow_get(&tree->descendants, position));
}

HOT_INLINE uint32_t tree_shape_at(const struct tree *tree, size_t position)
{
    return narrow_get(&tree->shapes, position);
}

HOT_INLINE uint64_t tree_bytes_before(const struct tree *tree, size_t position)
{
    return packed_get(&tree->bytes_before, position) << tree->size_shift;
}

HOT_INLINE uint64_t tree_retained(const struct tree *tree, uint32_t position)
{
    return tree_bytes_before(tree, tree_end(tree, position)) - tree_bytes_before(tree, position);
}

HOT_INLINE uint32_t tree_type_at(const struct tree *tree, const struct heap *heap,
                                 uint32_t position)
{
    return heap->shapes.at[tree_shape_at(tree, position)].type;
}

#define FOR_EACH_CHILD(child, tree, parent)                                   \
    for (uint32_t child = (parent) + 1, child##_end = tree_end(tree, parent); \
         (child) < child##_end; (child) = tree_end(tree, child))

/* Positions that a thread takes at once, in a pass over a large subtree. */
#define TREE_PIECE ((uint32_t)1 << 18)

/* Appends where pieces of about that size begin, each of whole children of `parent`, and then where
 * the last ends. */
bool tree_cut_children(const struct tree *tree, uint32_t parent, unsigned threads, u32_array *cuts,
                       struct error *error);

/* All the reachable objects, however weakly. */
struct amount tree_reachable(const struct tree *tree);

/* What every `share` means: a fraction of the reachable bytes. */
double tree_share(const struct tree *tree, uint64_t bytes);

/* What every count of objects includes. Paths go through the others: frames, Android's shared
 * heaps, and V8's backing stores, whose size is given to their owners. */
static inline bool shape_is_counted(const struct shape *shape)
{
    return shape->size != 0;
}

static inline bool heap_counts(const struct heap *heap, uint32_t node)
{
    return shape_is_counted(&heap->shapes.at[heap_shape_of(heap, node)]);
}

/* A scan of the tree; for several nodes, use a locator. NONE for garbage. */
uint32_t tree_position_of(const struct tree *tree, uint32_t node);

/* Fills an empty array with each node's position plus one, which is 0 for garbage. */
bool tree_list_positions(const struct tree *tree, unsigned threads, u32_array *positions,
                         struct error *error);

/* The positions from the root down to `position`. */
bool tree_ancestors(const struct tree *tree, uint32_t position, u32_array *ancestors,
                    struct error *error);

/* Puts positions in order, and leaves out NONE and those that lie at or under another. */
void keep_outermost(const struct tree *tree, u32_array *positions);

/* Whether a position is at or under one of some, which are in order and outermost. */
bool lies_under(const struct tree *tree, const u32_array *positions, uint32_t position);

/* No position may lie under another. */
uint64_t tree_retained_by_all(const struct tree *tree, const u32_array *positions);

/* The child that retains most, among the first so many; NONE if there is none. */
uint32_t tree_heaviest_child(const struct tree *tree, uint32_t position, uint32_t among);

/* Sets `*broken` as heap_broken_invariant would, for the heap and then the tree. Fails only for
 * lack of memory. */
bool tree_verify(const struct tree *tree, const struct heap *heap, const char **broken,
                 struct error *error);
