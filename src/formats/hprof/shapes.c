#include "formats/hprof/shapes.h"

/* More than any padding, so a gap beyond it says nothing about a size. */
#define GAP_REACH (2 * KIB)

/* Arrays this long may have been shortened to fit a record, and only the gap can tell. */
#define NEARLY_FULL_RECORD (UINT32_MAX - 64)
#define LARGEST_ARRAY (17 * GIB)

bool shape_table_init(struct shape_table *table, struct reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    *table = (struct shape_table){.reading = reading, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!array_resize(&heap->shapes, heap->types.count, error) ||
        !array_resize(&reading->evidence, heap->types.count, error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++) {
        heap->shapes.at[type].type = type;
        if (!map_put(&table->by_key, pair_key(type, 0), type, error))
            return false;
    }
    return true;
}

void shape_table_free(struct shape_table *table)
{
    map_free(&table->by_key);
}

bool shape_finder_begin_task(struct shape_finder *finder, struct shape_table *table, size_t task,
                             struct error *error)
{
    finder->task = (uint32_t)task + 1;
    if (finder->table)
        return true;
    finder->table = table;
    return array_resize(&finder->cache, 1U << SHAPE_CACHE_BITS, error) &&
           array_resize(&finder->tallies, table->reading->heap->types.count, error);
}

void shape_finder_free(struct shape_finder *finder)
{
    array_free(&finder->cache);
    array_free(&finder->tallies);
}

/* A key is pair_key(type, extent) for a real shape. For a variant it is pair_key(~variant, the
 * real shape). */
static bool find_or_add(struct shape_table *table, uint64_t key, uint32_t *shape,
                        struct error *error)
{
    struct reading *reading = table->reading;
    *shape = map_get(&table->by_key, key);
    if (*shape != NONE)
        return true;
    *shape = (uint32_t)reading->heap->shapes.count;
    struct shape added = {.type = (uint32_t)(key >> 32)};
    struct shape_evidence evidence = {.extent = (uint32_t)key};
    if (~added.type <= SHAPE_UNCOUNTED) {
        evidence = (struct shape_evidence){.extent = reading->evidence.at[(uint32_t)key].extent,
                                           .variant = ~added.type};
        added.type = reading->heap->shapes.at[(uint32_t)key].type;
    }
    return array_push(&reading->heap->shapes, error, added) &&
           array_push(&reading->evidence, error, evidence) &&
           map_put(&table->by_key, key, *shape, error);
}

bool shape_find(struct shape_finder *finder, uint32_t type, uint32_t extent, uint32_t *shape,
                struct error *error)
{
    if (shape_find_cached(finder, type, extent, shape))
        return true;
    uint64_t key = pair_key(type, extent);
    pthread_mutex_lock(&finder->table->lock);
    bool found = find_or_add(finder->table, key, shape, error);
    pthread_mutex_unlock(&finder->table->lock);
    if (!found || !array_resize(&finder->tallies, MAX(finder->tallies.count, *shape + 1), error))
        return false;
    *shape_cache_slot(finder, key) = (struct map_slot){.key = key, .value_plus_one = *shape + 1};
    return true;
}

bool shape_vary(struct shape_finder *finder, enum shape_variant variant, uint32_t *shape,
                struct error *error)
{
    return variant == SHAPE_REAL || shape_find(finder, ~(uint32_t)variant, *shape, shape, error);
}

static void add_evidence(struct shape_evidence *sum, const struct shape_evidence *more)
{
    if (!more->measured)
        return;
    if (!sum->measured || more->least_gap < sum->least_gap) {
        sum->least_gap = more->least_gap;
        sum->at_least_gap = 0;
    }
    sum->at_least_gap += more->least_gap == sum->least_gap ? more->at_least_gap : 0;
    sum->measured += more->measured;
}

void shape_measure(struct shape_finder *finder, uint32_t shape, uint64_t id, uint64_t body_size)
{
    struct shape_tally *tally = &finder->tallies.at[shape];
    tally->gaps_left = (tally->task == finder->task ? tally->gaps_left : GAPS_PER_TASK) - 1;
    tally->task = finder->task;
    uint64_t reach = body_size >= NEARLY_FULL_RECORD ? LARGEST_ARRAY : GAP_REACH;
    uint64_t gap = id_map_gap(&finder->table->reading->state->ids, id, reach);
    struct shape_evidence one = {.measured = gap != 0, .at_least_gap = 1, .least_gap = gap};
    add_evidence(&tally->evidence, &one);
}

void shape_finder_merge(const struct shape_finder *finder)
{
    for (size_t shape = 0; shape < finder->tallies.count; shape++) {
        struct reading *reading = finder->table->reading;
        reading->heap->shapes.at[shape].count += finder->tallies.at[shape].count;
        add_evidence(&reading->evidence.at[shape], &finder->tallies.at[shape].evidence);
    }
}
