/* Lists and tables for the reader of HotSpot's memory. They are mappings of their own, because a
 * frozen copy may not call malloc: another thread may have held its lock at the fork. Zeroed, each
 * is empty, and items that were never written are zero. */
#pragma once

#include "base/common.h"

struct scratch {
    void *at;
    size_t count;
    size_t bytes;
};

#define LIST(type)          \
    union {                 \
        struct scratch raw; \
        struct {            \
            type *at;       \
            size_t count;   \
            size_t bytes;   \
        };                  \
    }

bool scratch_grow(struct scratch *scratch, size_t bytes);

/* Takes the address of any LIST. */
void list_free(void *any_list);

#define list_reserve(list, wanted)                             \
    (LIKELY((wanted) * sizeof *(list)->at <= (list)->bytes) || \
     scratch_grow(&(list)->raw, (wanted) * sizeof *(list)->at))

#define list_push(list, ...)                  \
    (list_reserve(list, (list)->count + 1) && \
     ((list)->at[(list)->count] = (__VA_ARGS__), ++(list)->count))

/* From keys other than 0 to indexes. */
struct lookup {
    LIST(struct lookup_slot {
        uint64_t key;
        uint32_t index;
    })
    slots; /* a power of two, at most half full */
    size_t used;
};

HOT_INLINE struct lookup_slot *lookup_slot_for(const struct lookup *lookup, uint64_t key)
{
    size_t mask = lookup->slots.count - 1;
    size_t i = hash_number(key) & mask;
    while (lookup->slots.at[i].key != key && lookup->slots.at[i].key)
        i = (i + 1) & mask;
    return &lookup->slots.at[i];
}

/* NONE if the key is absent. */
HOT_INLINE uint32_t lookup_get(const struct lookup *lookup, uint64_t key)
{
    const struct lookup_slot *slot = lookup->used ? lookup_slot_for(lookup, key) : NULL;
    return slot && slot->key ? slot->index : NONE;
}

bool lookup_put(struct lookup *lookup, uint64_t key, size_t index);
