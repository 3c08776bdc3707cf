/* The objects that a walk has decided to visit, by key (tags.h). Each comes out once.
 *
 * Ids come out in the order in which they went in. Numbers come out as a finger sweeps over a
 * bitmap, so that columns and files are read in order. One just behind the finger is still in the
 * processor's cache, and comes next. Those further behind wait for the sweep's end, and get another
 * if they are enough to pay for it. So the time is linear, whatever the graph. */
#pragma once

#include "walk/bound_heap.h"
#include "walk/id_table.h"

struct number_stack {
    uint64_t *at;
    size_t count;
    size_t capacity;
};

struct frontier_word {
    uint64_t added;
    uint64_t to_sweep;
};

struct frontier {
    struct id_table ids;
    size_t ids_taken;

    struct frontier_word *words; /* NULL unless the heap is numbered */
    uint64_t word_count;
    uint64_t finger; /* a word, before which there is nothing to sweep */
    struct number_stack just_behind;
    struct number_stack far_behind;
    bool sweeps_again; /* then those far behind go straight to the bitmap */
};

/* These three are false if there is no memory. The frontier starts zeroed. */
bool frontier_init(struct frontier *frontier, const hf_heap *heap);
bool frontier_add_behind(struct frontier *frontier, uint64_t number);

HOT_INLINE bool frontier_add(struct frontier *frontier, uint64_t key)
{
    if (!frontier->words)
        return id_table_add(&frontier->ids, key);
    struct frontier_word *word = &frontier->words[key / 64];
    uint64_t bit = (uint64_t)1 << key % 64;
    if (word->added & bit)
        return true;
    word->added |= bit;
    if (key / 64 < frontier->finger)
        return frontier_add_behind(frontier, key);
    word->to_sweep |= bit;
    return true;
}

/* False if none is left. */
bool frontier_take(struct frontier *frontier, uint64_t *key);

void frontier_free(struct frontier *frontier);
