/* The ignored edges leave the graph for a table of their own, and the root gets an edge to each
 * orphan, before its others. Between two ignored edges, the rest move as one. */
#include "formats/v8/reading.h"

#include "heap/rooting.h"

#include <string.h>

static bool make_roots(struct v8_reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    FOR_EACH_EDGE (edge, &heap->graph, 0) {
        uint32_t node = heap->graph.targets.at[edge];
        struct root root = {
            0, node, .category = is_user_root(reading, node) ? ROOT_GLOBAL : ROOT_VM_INTERNAL};
        const struct arkts_root_group *group = v8_arkts_root_group(reading, node);
        root.category = group ? group->category : root.category;
        if ((group && !heap_name_root_kind(heap, &root, group->kind, error)) ||
            (!bit_get(reading->ignored.at, edge) && !array_push(&heap->roots, error, root)))
            return false;
    }
    enum root_category category = reading->edges.numbers.complete ? ROOT_UNRETAINED : ROOT_INFERRED;
    for (size_t i = 0; i < reading->orphans.count; i++)
        if (!array_push(&heap->roots, error,
                        (struct root){0, reading->orphans.at[i], .category = category}))
            return false;
    heap_sort_roots(heap);
    return true;
}

bool v8_set_edges_aside(struct v8_reading *reading, struct error *error)
{
    const struct graph *graph = &reading->heap->graph;
    struct v8_state *state = reading->state;
    uint32_t node = 0;
    FOR_EACH_BIT (edge, reading->ignored.at, true, graph->targets.count) {
        while (ascending_get(&graph->first_edge, (size_t)node + 1) <= edge)
            node++;
        if (!array_push(&reading->ignored_places, error, edge) ||
            !array_push(&state->ignored_edges, error,
                        (struct ignored_edge){node, graph->targets.at[edge],
                                              state->edge_names.at[edge],
                                              state->edge_kinds.at[edge]}))
            return false;
    }
    return array_push(&reading->ignored_places, error, graph->targets.count) &&
           make_roots(reading, error) &&
           bitset_init(&reading->heap->has_weak_edges, reading->nodes.rows, error);
}

/* The edges before an ignored one, and after any before it. */
HOT_INLINE void move_run(const struct v8_reading *reading, char *items, size_t size, size_t run)
{
    uint64_t begin = run ? reading->ignored_places.at[run - 1] + 1 : 0;
    memmove(items + (begin + reading->orphans.count - run) * size, items + begin * size,
            (reading->ignored_places.at[run] - begin) * size);
}

/* The first runs move up, so those go last to first, and the rest move down. */
static bool settle_column(const struct v8_reading *reading, struct array *column, size_t size,
                          struct error *error)
{
    size_t runs = reading->ignored_places.count;
    size_t orphans = reading->orphans.count;
    size_t kept = column->count + orphans - (runs - 1);
    if (!array_set_count(column, MAX(column->count, kept), size, error))
        return false;
    for (size_t run = MIN(orphans, runs); run--;)
        move_run(reading, column->at, size, run);
    for (size_t run = orphans + 1; run < runs; run++)
        move_run(reading, column->at, size, run);
    column->count = kept;
    return true;
}

#define SETTLE(reading, column, error) \
    settle_column(reading, &(column).raw, sizeof *(column).at, error)

bool v8_settle_targets(struct v8_reading *reading, struct error *error)
{
    u32_array *targets = &reading->heap->graph.targets;
    if (!SETTLE(reading, *targets, error))
        return false;
    for (size_t i = 0; i < reading->orphans.count; i++)
        targets->at[i] = reading->orphans.at[i];
    return true;
}

bool v8_settle_edge_names(struct v8_reading *reading, struct error *error)
{
    return SETTLE(reading, reading->state->edge_names, error);
}

bool v8_settle_edge_kinds(struct v8_reading *reading, struct error *error)
{
    return SETTLE(reading, reading->state->edge_kinds, error);
}

/* In place, but for the few carries. */
bool v8_settle_first_edges(struct v8_reading *reading, struct error *error)
{
    struct ascending *column = &reading->heap->graph.first_edge;
    const struct ascending before = *column;
    SCOPED_ARRAY u64_array carries = {0};
    array_move(&carries, &column->carries);
    const uint64_t *ignored = reading->ignored_places.at;
    uint64_t shift = reading->orphans.count;
    for (size_t node = 1, count = reading->nodes.rows; node <= count; node++) {
        uint64_t edge = ascending_get(&before, node);
        for (; UNLIKELY(*ignored < edge); ignored++)
            shift--;
        if (!ascending_set(column, node, edge + shift, error))
            return false;
    }
    return true;
}
