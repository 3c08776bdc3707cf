/* A tree that charges every strongly reachable object to one holder: the nearest to a root.
 *
 * Two dumps cannot be compared by their dominator trees, since one passing reference from a stack
 * moves a whole structure to the root, and what two fields share belongs to neither. Here the same
 * program gives the same tree: classes hang under their loaders, fields come before threads, and
 * threads before frames. The insides of a collection count as the collection itself.
 *
 * Places are in breadth-first order, so the children of each are one range. */
#pragma once

#include "analysis/dominators/tree.h"
#include "languages/off_heap.h"

struct spanning_tree {
    struct interpreter *interpreter;
    const struct heap *heap;

    /* By place. */
    u32_array node;
    u32_array first_child; /* one more entry than there are places */
    u64_array weight;      /* bytes at and under it, on the heap and off it */

    u32_array tops;     /* the places that stand for the root, one for each wave of holders */
    u64_array type_key; /* by type: the same in any dump of the program */
    struct off_heap_account off_heap; /* of the whole dump */
};

/* A top begins its own range, which so ends the range of the place before it. */
#define FOR_EACH_HELD(child, spanning, place)                                            \
    for (uint32_t child = MAX((spanning)->first_child.at[place], (uint32_t)(place) + 1), \
                  child##_end = (spanning)->first_child.at[(place) + 1];                 \
         (child) < child##_end; (child)++)

/* With `only_lasting`, what the compiler makes weighs nothing, and neither does what the next
 * collection will clear out of weak maps and cleaners. */
bool spanning_tree_build(struct spanning_tree *spanning, struct interpreter *interpreter,
                         const struct tree *tree, bool only_lasting, struct error *error);
void spanning_tree_free(struct spanning_tree *spanning);
