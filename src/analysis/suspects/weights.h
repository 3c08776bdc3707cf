/* What a subtree of the dominator tree weighs in a verdict: the bytes that are strongly held in it,
 * on the heap and off it. That is its retained size with a few corrections, which are kept as
 * running totals at the positions where they arise, so that a weight still takes constant time. */
#pragma once

#include "analysis/dominators/tree.h"
#include "languages/off_heap.h"

struct weight {
    uint64_t strong; /* on the heap */
    uint64_t weak;   /* on the heap, and not strongly held */
    uint64_t off_heap;
};

struct correction {
    uint64_t weak;
    uint64_t off_heap;
};

struct weights {
    const struct tree *tree;
    unsigned threads; /* 0 stands for 1 */
    bool only_weak;   /* to find where the softly held memory is, weigh that instead */

    bitset corrected;                /* by position; empty if none is */
    ARRAY(struct correction) before; /* by rank in that, and one more */
    struct off_heap off_heap;        /* here each block's `node` is its position, in order */
};

/* Less than `negligible` bytes of weakly held objects count as strong, which saves a pass. */
bool weights_init(struct weights *weights, struct interpreter *interpreter, const struct tree *tree,
                  uint64_t negligible, unsigned threads, struct error *error);
void weights_free(struct weights *weights);

HOT_INLINE struct weight weight_of(const struct weights *weights, uint32_t position)
{
    uint64_t retained = tree_retained(weights->tree, position);
    if (LIKELY(!weights->corrected.count))
        return (struct weight){retained, 0, 0};
    struct correction first = weights->before.at[bitset_rank(&weights->corrected, position)];
    struct correction end =
        weights->before.at[bitset_rank(&weights->corrected, tree_end(weights->tree, position))];
    return (struct weight){retained - (end.weak - first.weak), end.weak - first.weak,
                           end.off_heap - first.off_heap};
}

/* Of all the positions before this one. */
HOT_INLINE uint64_t weight_before(const struct weights *weights, uint32_t position)
{
    struct correction before = weights->corrected.count
                                   ? weights->before.at[bitset_rank(&weights->corrected, position)]
                                   : (struct correction){0};
    return weights->only_weak
               ? before.weak
               : tree_bytes_before(weights->tree, position) - before.weak + before.off_heap;
}

HOT_INLINE uint64_t weight_at(const struct weights *weights, uint32_t position)
{
    return weight_before(weights, tree_end(weights->tree, position)) -
           weight_before(weights, position);
}

/* No position may lie under another. */
uint64_t weight_of_all(const struct weights *weights, const u32_array *positions);
