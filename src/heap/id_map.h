/* From the ids in a file to node numbers, which count objects in file order.
 *
 * Ids are usually addresses, so the map is a paged bitmap with a bit for every 8 bytes of heap.
 * Beside each 64-bit word is the node of its first object, and a look-up is one cache miss and a
 * popcount. Where a word's objects are not neighbours in the file, as under ZGC, that number
 * leads into a table of nodes instead. Ids that are unaligned, or too sparse to be worth pages,
 * go to a hash table.
 *
 * A process may have objects terabytes apart, as in malloc's heap and in mappings. Then the table
 * of pages has those around the middle object, and a hash table finds the other pages. */
#pragma once

#include "base/map.h"
#include "heap/columns.h"

#define ID_WORD_SHIFT 9
#define ID_PAGE_SHIFT 18
#define ID_PAGE_WORDS (1U << (ID_PAGE_SHIFT - ID_WORD_SHIFT))

/* Consecutive objects whose ids ascend within one word; or, with no bits, one unaligned id. */
struct __attribute__((packed)) id_run {
    uint64_t id; /* of the first */
    uint64_t bits;
};

typedef ARRAY(struct id_run) id_runs;

/* Gathers the ids of a stretch of the file. */
struct id_collector {
    id_runs *runs;
    struct id_run open; /* not yet in `runs`; empty if it has no bits */
};

HOT_INLINE bool id_collector_flush(struct id_collector *collector, struct error *error)
{
    struct id_run run = collector->open;
    collector->open.bits = 0;
    return !run.bits || array_push(collector->runs, error, run);
}

HOT_INLINE bool id_collector_add(struct id_collector *collector, uint64_t id, struct error *error)
{
    struct id_run *open = &collector->open;
    uint64_t bit = (uint64_t)1 << (id / 8 % 64);
    bool aligned = id % 8 == 0;
    if (aligned && open->bits && bit > open->bits && (id ^ open->id) >> ID_WORD_SHIFT == 0) {
        open->bits |= bit;
        return true;
    }
    if (!id_collector_flush(collector, error))
        return false;
    *open = (struct id_run){id, aligned ? bit : 0};
    return LIKELY(aligned) || array_push(collector->runs, error, *open);
}

struct __attribute__((packed)) id_word {
    uint64_t bits;
    uint32_t before;
};

HOT_INLINE uint32_t id_word_rank(struct id_word word, unsigned bit)
{
    return word.before + (uint32_t)__builtin_popcountll(word.bits & (((uint64_t)1 << bit) - 1));
}

struct id_map {
    u32_array pages; /* from `first_page` on, each one's place in `words`; place 0 stays empty */
    struct map far_pages; /* the places of those outside that range */
    ARRAY(struct id_word) words;
    u32_array scattered; /* the nodes of words whose `before` is at least `node_count` */
    struct map loose;
    struct {
        uint64_t first_page;
        uint32_t node_count;
        uint32_t duplicates; /* ids given to more than one object; the first keeps it */
    } totals;
};

struct id_run_range {
    const struct id_run *begin;
    const struct id_run *end;
};

/* The ranges are in file order and hold `node_count` ids in all. */
bool id_map_build(struct id_map *map, const struct id_run_range *ranges, size_t range_count,
                  uint32_t node_count, struct error *error);
void id_map_list_columns(struct id_map *map, struct columns *columns);

HOT_INLINE struct id_word *id_word_on_page(const struct id_map *map, size_t place, uint64_t id)
{
    return &map->words.at[place * ID_PAGE_WORDS + (id >> ID_WORD_SHIFT) % ID_PAGE_WORDS];
}

/* The index in `pages`, or else a number that is past their end. */
HOT_INLINE uint64_t id_page_index(const struct id_map *map, uint64_t id)
{
    uint64_t turned = id >> 3 | id << 61; /* which makes an unaligned id too large */
    return (turned >> (ID_PAGE_SHIFT - 3)) - map->totals.first_page;
}

/* NULL if the id has no word. */
HOT_INLINE struct id_word *id_map_word(const struct id_map *map, uint64_t id)
{
    uint64_t page = id_page_index(map, id);
    size_t place = 0;
    if (LIKELY(page < map->pages.count))
        place = map->pages.at[page];
    else if (id % 8 || (place = map_get(&map->far_pages, id >> ID_PAGE_SHIFT)) == NONE)
        return NULL;
    return id_word_on_page(map, place, id);
}

/* NONE if the word lacks the id. */
HOT_INLINE uint32_t id_map_get_in(const struct id_map *map, const struct id_word *word, uint64_t id)
{
    uint64_t up_to_own = word->bits << (63 - id / 8 % 64);
    if (UNLIKELY(!(up_to_own >> 63)))
        return NONE;
    uint32_t rank = word->before + (uint32_t)__builtin_popcountll(up_to_own) - 1;
    uint32_t node_count = map->totals.node_count;
    return LIKELY(rank < node_count) ? rank : map->scattered.at[rank - node_count];
}

/* NONE if no object has the id. */
HOT_INLINE uint32_t id_map_get(const struct id_map *map, uint64_t id)
{
    const struct id_word *word = id_map_word(map, id);
    return LIKELY(word) ? id_map_get_in(map, word, id) : map_get(&map->loose, id);
}

/* Looks up many ids at once, so that their cache misses overlap. Returns how many were NONE. */
size_t id_map_get_all(const struct id_map *map, const uint64_t *ids, size_t count, uint32_t *nodes);

/* The distance from an object's id to the next id above it, or 0 if that is not within `reach`. */
uint64_t id_map_gap(const struct id_map *map, uint64_t id, uint64_t reach);
