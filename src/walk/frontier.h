/* The objects that a walk has decided to visit, by key (tags.h). Each comes out once.
 *
 * Ids come out in the order in which they went in. Numbers come out as a finger sweeps over a
 * bitmap, so that columns and files are read in order; only those behind it wait on a stack. */
#pragma once

#include "walk/bound_heap.h"
#include "walk/id_table.h"

struct frontier {
    struct id_table ids;
    size_t ids_taken;

    uint64_t *marks; /* NULL unless the heap is numbered */
    uint64_t word_count;
    uint64_t finger; /* the sweep has passed all lower numbers */
    uint64_t *behind;
    size_t behind_count;
    size_t behind_capacity;
};

/* These three are false if there is no memory. The frontier starts zeroed. */
bool frontier_init(struct frontier *frontier, const hf_heap *heap);
bool frontier_push_behind(struct frontier *frontier, uint64_t number);

HOT_INLINE bool frontier_add(struct frontier *frontier, uint64_t key)
{
    if (!frontier->marks)
        return id_table_add(&frontier->ids, key);
    uint64_t bit = (uint64_t)1 << key % 64;
    if (frontier->marks[key / 64] & bit)
        return true;
    frontier->marks[key / 64] |= bit;
    return key >= frontier->finger || frontier_push_behind(frontier, key);
}

/* False if none is left. */
bool frontier_take(struct frontier *frontier, uint64_t *key);

void frontier_free(struct frontier *frontier);
