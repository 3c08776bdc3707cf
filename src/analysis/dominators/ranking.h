/* A stretch of some objects in order of retained size, found without sorting them all. */
#pragma once

#include "analysis/dominators/tree.h"
#include "base/bitset.h"

struct ranked {
    uint64_t retained;
    uint32_t position;
};

struct ranking {
    /* What is ranked: the instances of `types` if that is not NULL, or else the children. */
    const bitset *types;
    uint32_t parent;
    uint64_t from;
    uint64_t most; /* at least 1 */

    ARRAY(struct ranked) kept; /* largest first, and then by position */
    struct amount rest;        /* before and after those */
};

bool ranking_find(struct ranking *ranking, const struct heap *heap, const struct tree *tree,
                  unsigned threads, struct error *error);

static inline void ranking_free(struct ranking *ranking)
{
    array_free(&ranking->kept);
}
