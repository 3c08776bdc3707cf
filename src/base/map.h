/* A hash table from 64-bit keys to 32-bit values other than NONE. A zeroed map is empty. */
#pragma once

#include "base/array.h"

struct map_slot {
    uint64_t key;
    uint32_t value_plus_one; /* 0 marks a free slot */
    uint32_t unused;
};

struct map {
    ARRAY(struct map_slot) slots; /* a power of two, at most half full */
    size_t count;
};

HOT_INLINE struct map_slot *map_slot_for(const struct map *map, uint64_t key)
{
    size_t mask = map->slots.count - 1;
    for (size_t i = hash_number(key) & mask;; i = (i + 1) & mask) {
        struct map_slot *slot = &map->slots.at[i];
        if (slot->key == key || !slot->value_plus_one)
            return slot;
    }
}

/* NONE if the key is absent. */
HOT_INLINE uint32_t map_get(const struct map *map, uint64_t key)
{
    return map->slots.count ? map_slot_for(map, key)->value_plus_one - 1 : NONE;
}

bool map_put(struct map *map, uint64_t key, uint32_t value, struct error *error);

/* Makes the table at least this many times larger than its contents. For one that is read very
 * often, that turns nearly every collision, and its mispredicted branch, into a direct hit. */
bool map_spread(struct map *map, size_t factor, struct error *error);
void map_free(struct map *map);

static inline uint64_t pair_key(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}
