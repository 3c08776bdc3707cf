/* Sets of 32-bit numbers, a bit each, that can also number their members densely. The running
 * count lies beside each word, so a member's rank costs one cache miss and a popcount. */
#pragma once

#include "base/array.h"

struct bitset_word {
    uint32_t bits;
    uint32_t before;
};

typedef ARRAY(struct bitset_word) bitset;

/* Makes an empty set that can hold the numbers below `limit`. */
static inline bool bitset_init(bitset *set, uint64_t limit, struct error *error)
{
    return array_resize(set, limit / 32 + 1, error);
}

HOT_INLINE bool bitset_has(const bitset *set, uint32_t number)
{
    return set->at[number / 32].bits >> (number % 32) & 1;
}

HOT_INLINE void bitset_add(bitset *set, uint32_t number)
{
    set->at[number / 32].bits |= 1U << (number % 32);
}

/* For a set that several threads add to, and none reads meanwhile. */
HOT_INLINE void bitset_add_atomic(bitset *set, uint32_t number)
{
    __atomic_fetch_or(&set->at[number / 32].bits, 1U << (number % 32), __ATOMIC_RELAXED);
}

/* The first member from `from` on, or `end` if none is before that. */
static inline uint32_t bitset_next(const bitset *set, uint32_t from, uint32_t end)
{
    for (uint64_t at = from; at < end; at = (at | 31) + 1) {
        uint32_t ahead = set->at[at / 32].bits >> (at % 32);
        if (ahead)
            return (uint32_t)MIN(at + (uint32_t)__builtin_ctz(ahead), end);
    }
    return end;
}

/* Returns the number of members, and makes `bitset_rank` valid until the set changes. */
static inline uint32_t bitset_count(bitset *set)
{
    uint32_t members = 0;
    for (size_t i = 0; i < set->count; i++) {
        set->at[i].before = members;
        members += (uint32_t)__builtin_popcount(set->at[i].bits);
    }
    return members;
}

HOT_INLINE uint32_t bitset_word_rank(struct bitset_word word, unsigned bit)
{
    return word.before + (uint32_t)__builtin_popcount(word.bits & ((1U << bit) - 1));
}

/* How many members are smaller than `number`. */
HOT_INLINE uint32_t bitset_rank(const bitset *set, uint32_t number)
{
    return bitset_word_rank(set->at[number / 32], number % 32);
}
