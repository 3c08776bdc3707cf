/* A bit for each number, in plain words. For sets that need no ranks (bitset.h). */
#pragma once

#include "base/common.h"

/* Other threads may be setting bits meanwhile, with `bit_set_atomic`. */
HOT_INLINE bool bit_get(const uint64_t *words, uint64_t number)
{
    return __atomic_load_n(&words[number / 64], __ATOMIC_RELAXED) >> number % 64 & 1;
}

HOT_INLINE void bit_set(uint64_t *words, uint64_t number)
{
    words[number / 64] |= (uint64_t)1 << number % 64;
}

HOT_INLINE void bit_clear(uint64_t *words, uint64_t number)
{
    words[number / 64] &= ~((uint64_t)1 << number % 64);
}

/* Returns whether it was this call that set it. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes */
HOT_INLINE bool bit_set_atomic(uint64_t *words, uint64_t number)
{
    uint64_t bit = (uint64_t)1 << number % 64;
    return !(__atomic_fetch_or(&words[number / 64], bit, __ATOMIC_RELAXED) & bit);
}
