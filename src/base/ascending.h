/* A column of 64-bit numbers that never decrease, in four bytes each: the low halves, and the few
 * indexes at which the high half goes up by one. */
#pragma once

#include "base/array.h"

struct ascending {
    u32_array low;
    u64_array carries;
};

uint64_t ascending_high(const struct ascending *column, size_t index);

HOT_INLINE uint64_t ascending_get(const struct ascending *column, size_t index)
{
    uint64_t low = column->low.at[index];
    return LIKELY(!column->carries.count) ? low : low | ascending_high(column, index);
}

/* Indexes must be set in order, and `low` must already have room. */
HOT_INLINE bool ascending_set(struct ascending *column, size_t index, uint64_t value,
                              struct error *error)
{
    while (UNLIKELY(value >> 32 > column->carries.count))
        if (!array_push(&column->carries, error, index))
            return false;
    column->low.at[index] = (uint32_t)value;
    return true;
}

void ascending_free(struct ascending *column);
