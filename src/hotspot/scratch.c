#include "hotspot/scratch.h"

#include <string.h>
#include <sys/mman.h>

#define LEAST_BYTES (64 * KIB)
#define LEAST_SLOTS 1024

#ifndef MAP_NORESERVE
#define MAP_NORESERVE 0
#endif

bool scratch_grow(struct scratch *scratch, size_t bytes)
{
    bytes = round_up(MAX(bytes, 2 * scratch->bytes), LEAST_BYTES);
    void *grown = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (grown == MAP_FAILED)
        return false;
    if (scratch->at) {
        memcpy(grown, scratch->at, scratch->bytes);
        munmap(scratch->at, scratch->bytes);
    }
    scratch->at = grown;
    scratch->bytes = bytes;
    return true;
}

void list_free(void *any_list)
{
    struct scratch *scratch = any_list;
    if (scratch->at)
        munmap(scratch->at, scratch->bytes);
    *scratch = (struct scratch){0};
}

bool lookup_put(struct lookup *lookup, uint64_t key, size_t index)
{
    if (2 * (lookup->used + 1) > lookup->slots.count) {
        struct lookup larger = {.used = lookup->used};
        larger.slots.count = MAX(2 * lookup->slots.count, LEAST_SLOTS);
        if (!list_reserve(&larger.slots, larger.slots.count))
            return false;
        for (size_t i = 0; i < lookup->slots.count; i++)
            if (lookup->slots.at[i].key)
                *lookup_slot_for(&larger, lookup->slots.at[i].key) = lookup->slots.at[i];
        list_free(&lookup->slots);
        *lookup = larger;
    }
    struct lookup_slot *slot = lookup_slot_for(lookup, key);
    lookup->used += key && !slot->key;
    *slot = (struct lookup_slot){key, (uint32_t)index};
    return true;
}
