/* Counts a set's blocks by a few bits of their addresses, so that one load and no lock tells of
 * most other blocks that they are not in it. Changes are made under the set's lock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FILTER_SIZE 65536

static inline size_t filter_index(const void *block)
{
    return (uintptr_t)block / 16 % FILTER_SIZE;
}

static inline bool filter_may_have(const uint8_t *filter, const void *block)
{
    return __atomic_load_n(&filter[filter_index(block)], __ATOMIC_RELAXED);
}

/* A count that has reached its limit stays there. */
static inline void filter_change(uint8_t *filter, const void *block, int change)
{
    uint8_t *count = &filter[filter_index(block)];
    if (*count != UINT8_MAX)
        __atomic_store_n(count, (uint8_t)(*count + change), __ATOMIC_RELAXED);
}
