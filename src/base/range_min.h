/* The least value in any range of a column, through a pyramid of block minima. The pyramid adds
 * a thirtieth to the column's size, and a query reads at most two blocks on each level. */
#pragma once

#include "base/array.h"

#define RANGE_MIN_BLOCK 32
#define RANGE_MIN_LEVELS 7 /* enough for 2^35 values */

struct range_min {
    const uint32_t *values;
    u32_array levels[RANGE_MIN_LEVELS];
};

bool range_min_build(struct range_min *index, const uint32_t *values, size_t count,
                     struct error *error);
void range_min_free(struct range_min *index);

/* Of values[begin] to values[end - 1]; NONE if that is empty. */
uint32_t range_min_get(const struct range_min *index, size_t begin, size_t end);

/* For a query that is soon to come. */
HOT_INLINE void range_min_prefetch(const struct range_min *index, size_t begin, size_t end)
{
    if (begin + RANGE_MIN_BLOCK >= end)
        return;
    __builtin_prefetch(index->values + begin + RANGE_MIN_BLOCK / 2);
    __builtin_prefetch(index->values + end);
    __builtin_prefetch(index->values + end - RANGE_MIN_BLOCK / 2);
    __builtin_prefetch(index->values + end - RANGE_MIN_BLOCK);
    __builtin_prefetch(index->levels[0].at + end / RANGE_MIN_BLOCK);
}
