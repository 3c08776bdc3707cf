/* DevTools' distances: from the program's roots at 1, and for the rest from the root, counted from
 * a number large enough to sort them last. */
#include "formats/v8/reading.h"

#define SYSTEM_DISTANCE 100000000U

struct wave {
    const struct v8_reading *reading;
    u32_array queue;
    bitset reached;
    bitset half_reached; /* WeakMap pairs, of whose key and table only one has been */
};

static void wave_free(struct wave *wave)
{
    array_free(&wave->queue);
    array_free(&wave->reached);
    array_free(&wave->half_reached);
}

HOT_INLINE void reach(struct wave *wave, uint32_t node, uint32_t distance)
{
    bitset_add(&wave->reached, node);
    wave->reading->state->distances.at[node] = distance + 1;
    wave->queue.at[wave->queue.count++] = node;
}

static bool is_followed(struct wave *wave, uint32_t from, uint64_t edge)
{
    const struct v8_reading *reading = wave->reading;
    uint32_t name = reading->state->edge_names.at[edge];
    bool numbered = reading->state->edge_kinds.at[edge] & EDGE_NUMBERED;
    if (!numbered)
        return name != reading->known[NAME_SLOPPY_MAP] ||
               !node_is(reading, from, NODE_HIDDEN, NAME_NATIVE_CONTEXT);
    /* A WeakMap's value is as far as the farther of its key and its table. */
    if (edge_kind(reading, edge) == EDGE_WEAK_MAP) {
        bool second = bitset_has(&wave->half_reached, name);
        bitset_add(&wave->half_reached, name);
        return second;
    }
    /* Descriptors are shared between maps, so some of their slots would give false short cuts. */
    return name < 2 || name % 3 != 1 || !node_is(reading, from, NODE_ARRAY, NAME_DESCRIPTORS);
}

static void spread(struct wave *wave, size_t head)
{
    const struct v8_reading *reading = wave->reading;
    const struct graph *graph = &reading->heap->graph;
    while (head < wave->queue.count) {
        uint32_t next_distance = reading->state->distances.at[wave->queue.at[head]];
        for (size_t level_end = wave->queue.count; head < level_end; head++) {
            uint32_t node = wave->queue.at[head];
            prefetch_queued_edges(reading, &wave->queue, head);
            FOR_EACH_EDGE (edge, graph, node) {
                uint32_t target = graph->targets.at[edge];
                if (!bitset_has(&wave->reached, target) && edge_kind(reading, edge) != EDGE_WEAK &&
                    is_followed(wave, node, edge))
                    reach(wave, target, next_distance);
            }
        }
    }
}

bool v8_find_distances(struct v8_reading *reading, struct error *error)
{
    const struct graph *graph = &reading->heap->graph;
    SCOPED(wave_free) struct wave wave = {.reading = reading};
    if (!array_resize(&reading->state->distances, reading->nodes.rows, error) ||
        !array_reserve(&wave.queue, reading->nodes.rows + 1, error) ||
        !bitset_init(&wave.reached, reading->nodes.rows, error) ||
        !bitset_init(&wave.half_reached, reading->weak_map_tables.count, error))
        return false;
    FOR_EACH_EDGE (edge, graph, 0) {
        uint32_t child = graph->targets.at[edge];
        if (is_user_root(reading, child) && !bitset_has(&wave.reached, child))
            reach(&wave, child, 1);
    }
    spread(&wave, 0);
    size_t from_user_roots = wave.queue.count;
    reach(&wave, 0, from_user_roots ? SYSTEM_DISTANCE : 0);
    spread(&wave, from_user_roots);
    return true;
}
