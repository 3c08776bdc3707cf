/* How strongly each node is held. Nearly all are strong, so only the others have an entry. */
#pragma once

#include "heap/heap.h"

struct strengths {
    bitset is_lesser; /* counted */
    u8_array lesser;  /* by rank in that */
    uint64_t count;   /* of nodes */
};

HOT_INLINE enum strength strength_of(const struct strengths *strengths, size_t node)
{
    return LIKELY(!bitset_has(&strengths->is_lesser, (uint32_t)node))
               ? STRONG
               : strengths->lesser.at[bitset_rank(&strengths->is_lesser, (uint32_t)node)];
}

HOT_INLINE void strength_prefetch(const struct strengths *strengths, uint32_t node)
{
    __builtin_prefetch(&strengths->is_lesser.at[node / 32]);
}

/* The first node from this one on that is not strong, or NONE. */
static inline uint32_t next_lesser(const struct strengths *strengths, uint32_t node)
{
    uint32_t next = bitset_next(&strengths->is_lesser, node, (uint32_t)strengths->count);
    return next < strengths->count ? next : NONE;
}

/* From a byte for each node. */
bool strengths_build(struct strengths *strengths, const u8_array *by_node, struct error *error);
