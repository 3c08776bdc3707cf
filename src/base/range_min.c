#include "base/range_min.h"

HOT_INLINE uint32_t least_of(const uint32_t *values, size_t begin, size_t end, uint32_t least)
{
    for (size_t i = begin; i < end; i++)
        least = MIN(least, values[i]);
    return least;
}

bool range_min_build(struct range_min *index, const uint32_t *values, size_t count,
                     struct error *error)
{
    index->values = values;
    for (u32_array *level = index->levels; count >= RANGE_MIN_BLOCK; level++) {
        count /= RANGE_MIN_BLOCK;
        if (!array_resize(level, count, error))
            return false;
        for (size_t block = 0; block < count; block++)
            level->at[block] = least_of(values + block * RANGE_MIN_BLOCK, 0, RANGE_MIN_BLOCK, NONE);
        values = level->at;
    }
    return true;
}

void range_min_free(struct range_min *index)
{
    for (size_t level = 0; level < RANGE_MIN_LEVELS; level++)
        array_free(&index->levels[level]);
}

uint32_t range_min_get(const struct range_min *index, size_t begin, size_t end)
{
    uint32_t least = NONE;
    const uint32_t *values = index->values;
    for (const u32_array *level = index->levels;; values = level++->at) {
        size_t first_block = (begin + RANGE_MIN_BLOCK - 1) / RANGE_MIN_BLOCK;
        size_t end_block = end / RANGE_MIN_BLOCK;
        if (first_block >= end_block)
            return least_of(values, begin, end, least);
        least = least_of(values, begin, first_block * RANGE_MIN_BLOCK, least);
        least = least_of(values, end_block * RANGE_MIN_BLOCK, end, least);
        begin = first_block;
        end = end_block;
    }
}
