#include "base/map.h"

#define FEWEST_SLOTS 64

static bool grow(struct map *map, struct error *error)
{
    struct map grown = {0};
    if (!array_resize(&grown.slots, MAX(map->slots.count * 2, FEWEST_SLOTS), error))
        return false;
    for (size_t i = 0; i < map->slots.count; i++)
        if (map->slots.at[i].value_plus_one)
            *map_slot_for(&grown, map->slots.at[i].key) = map->slots.at[i];
    array_move(&map->slots, &grown.slots);
    return true;
}

bool map_put(struct map *map, uint64_t key, uint32_t value, struct error *error)
{
    if (map->count * 2 >= map->slots.count && !grow(map, error))
        return false;
    struct map_slot *slot = map_slot_for(map, key);
    map->count += !slot->value_plus_one;
    *slot = (struct map_slot){.key = key, .value_plus_one = value + 1};
    return true;
}

bool map_spread(struct map *map, size_t factor, struct error *error)
{
    while (map->slots.count < map->count * factor)
        if (!grow(map, error))
            return false;
    return true;
}

void map_free(struct map *map)
{
    array_free(&map->slots);
    map->count = 0;
}
