/* Finding each object's shape from many threads at once, and gathering the evidence for its size.
 *
 * A class's plain instances have the shape with the type's own number. Other shapes are made on
 * first sight, under a lock that a small cache in each thread nearly always avoids. */
#pragma once

#include "formats/hprof/reading.h"

#include <pthread.h>

#define SHAPE_CACHE_BITS 12

/* The sample is the first few objects of each shape in each task, so it does not depend on which
 * thread ran the task. */
#define GAPS_PER_TASK 16

struct shape_table {
    struct reading *reading;
    pthread_mutex_t lock;
    struct map by_key;
};

struct shape_tally {
    uint32_t count;
    uint32_t task; /* plus one */
    uint32_t gaps_left;
    struct shape_evidence evidence;
};

/* One thread's view of the table. */
struct shape_finder {
    struct shape_table *table;
    uint32_t task; /* plus one */
    ARRAY(struct map_slot) cache;
    ARRAY(struct shape_tally) tallies;
};

bool shape_table_init(struct shape_table *table, struct reading *reading, struct error *error);
void shape_table_free(struct shape_table *table);

bool shape_finder_begin_task(struct shape_finder *finder, struct shape_table *table, size_t task,
                             struct error *error);
void shape_finder_free(struct shape_finder *finder);

/* Adds the finder's tallies to the heap's shapes and the reading's evidence. */
void shape_finder_merge(const struct shape_finder *finder);

bool shape_find(struct shape_finder *finder, uint32_t type, uint32_t extent, uint32_t *shape,
                struct error *error);

/* Replaces a real shape by a variant of it. */
bool shape_vary(struct shape_finder *finder, enum shape_variant variant, uint32_t *shape,
                struct error *error);
void shape_measure(struct shape_finder *finder, uint32_t shape, uint64_t id, uint64_t body_size);

HOT_INLINE struct map_slot *shape_cache_slot(const struct shape_finder *finder, uint64_t key)
{
    return &finder->cache.at[hash_number(key) % (1U << SHAPE_CACHE_BITS)];
}

HOT_INLINE bool shape_find_cached(const struct shape_finder *finder, uint32_t type, uint32_t extent,
                                  uint32_t *shape)
{
    const struct map_slot *slot = shape_cache_slot(finder, pair_key(type, extent));
    *shape = slot->value_plus_one - 1;
    return slot->key == pair_key(type, extent) && slot->value_plus_one;
}

HOT_INLINE void shape_count(struct shape_finder *finder, uint32_t shape, uint64_t id,
                            uint64_t body_size)
{
    struct shape_tally *tally = &finder->tallies.at[shape];
    tally->count++;
    if (UNLIKELY(tally->task != finder->task || tally->gaps_left))
        shape_measure(finder, shape, id, body_size);
}
