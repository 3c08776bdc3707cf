#include "snapshot/id_index.h"

void id_index_init(struct id_index *index, const struct heap *heap)
{
    *index = (struct id_index){heap, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void id_index_free(struct id_index *index)
{
    struct columns columns = {0};
    id_map_list_columns(&index->map, &columns);
    columns_free(&columns);
}

/* The map is compact for multiples of 8, and such ids are serial numbers. */
static uint64_t as_address(uint64_t id)
{
    return id << 3 | id >> 61;
}

static bool build(struct id_index *index)
{
    const struct heap *heap = index->heap;
    SCOPED(inspector_free) struct inspector inspector;
    inspector_init(&inspector, heap);
    struct error *ignored = &inspector.error;
    SCOPED_ARRAY id_runs runs = {0};
    struct id_collector collector = {.runs = &runs};
    for (uint32_t node = 0; node < heap->totals.object_count; node++) {
        uint64_t id = 0;
        if (!heap->reader->id_of_node(&inspector, node, &id) ||
            !id_collector_add(&collector, as_address(id), ignored))
            return false;
    }
    return id_collector_flush(&collector, ignored) && runs.count &&
           id_map_build(&index->map, &(struct id_run_range){runs.at, array_end(&runs)}, 1,
                        heap->totals.object_count, ignored);
}

uint32_t id_index_find(struct id_index *index, uint64_t id)
{
    const struct heap *heap = index->heap;
    if (heap->reader->scans_for_ids && !index->tried) {
        pthread_mutex_lock(&index->lock);
        if (!index->tried)
            index->built = build(index);
        index->tried = true;
        pthread_mutex_unlock(&index->lock);
    }
    /* With no memory for the map, scanning is still right. */
    return index->built ? id_map_get(&index->map, as_address(id))
                        : heap->reader->node_of_id(heap, id);
}
