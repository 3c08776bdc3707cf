/* Which edges retain, by DevTools' rules.
 *
 * Ignored are weak edges, self edges, shortcuts that are not the root's, the table's half of a
 * WeakMap pair, and edges from the engine's objects to the page's. Nothing is garbage: a node that
 * no counted edge leads to hangs from the root, and so does each node still left after that. */
#include "formats/v8/reading.h"

struct flood {
    struct v8_reading *reading;
    u64_array reached; /* a bit for each node */
    u32_array queue;
    size_t head;
};

static void flood_free(struct flood *flood)
{
    array_free(&flood->reached);
    array_free(&flood->queue);
}

/* It has reached the core already. */
static bool flood_init(struct flood *flood, struct v8_reading *reading, const u64_array *core,
                       struct error *error)
{
    flood->reading = reading;
    return array_append(&flood->reached, core->at, core->count, error) &&
           array_reserve(&flood->queue, reading->nodes.rows, error);
}

HOT_INLINE void flood_add(struct flood *flood, uint32_t node)
{
    if (bit_get(flood->reached.at, node))
        return;
    bit_set(flood->reached.at, node);
    flood->queue.at[flood->queue.count++] = node;
}

HOT_INLINE bool is_ignored(const struct v8_reading *reading, uint64_t edge)
{
    return bit_get(reading->ignored.at, edge);
}

static void ignore(struct v8_reading *reading, uint64_t edge)
{
    bit_set(reading->ignored.at, edge);
}

/* By all the rules but that of the page's objects. */
HOT_INLINE bool may_count(const struct v8_reading *reading, uint32_t from, uint64_t edge)
{
    enum edge_kind kind = edge_kind(reading, edge);
    const struct v8_state *state = reading->state;
    return kind != EDGE_WEAK && (kind != EDGE_SHORTCUT || from == 0) &&
           reading->heap->graph.targets.at[edge] != from &&
           (kind != EDGE_WEAK_MAP ||
            reading->weak_map_tables.at[state->edge_names.at[edge]] != v8_id_of(state, from));
}

enum course { ALL_BUT_WEAK, COUNTED, IGNORING_AS_IT_GOES };

HOT_INLINE void flood_from(struct flood *flood, uint32_t node, enum course course)
{
    struct v8_reading *reading = flood->reading;
    const struct graph *graph = &reading->heap->graph;
    FOR_EACH_EDGE (edge, graph, node) {
        if (course == ALL_BUT_WEAK ? edge_kind(reading, edge) != EDGE_WEAK
            : course == COUNTED    ? !is_ignored(reading, edge)
                                   : may_count(reading, node, edge))
            flood_add(flood, graph->targets.at[edge]);
        else if (course == IGNORING_AS_IT_GOES)
            ignore(reading, edge);
    }
}

HOT_INLINE void flood_spread(struct flood *flood, enum course course)
{
    for (; flood->head < flood->queue.count; flood->head++) {
        prefetch_queued_edges(flood->reading, &flood->queue, flood->head);
        flood_from(flood, flood->queue.at[flood->head], course);
    }
}

/* Nearly all the edges of the core plainly count, and stay within it. */
static void check_core(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    struct flood *flood = context;
    const struct v8_reading *reading = flood->reading;
    const struct graph *graph = &reading->heap->graph;
    const uint32_t *targets = graph->targets.at;
    const uint8_t *kinds = reading->state->edge_kinds.at;
    const uint64_t *core = reading->core.at;
    const uint32_t DOUBTFUL_KINDS = 1 << EDGE_WEAK | 1 << EDGE_SHORTCUT | 1 << EDGE_WEAK_MAP;
    for (uint64_t node = begin; (node = next_bit(core, true, node, end)) < end; node++)
        FOR_EACH_EDGE (edge, graph, node) {
            uint32_t target = targets[edge];
            if (LIKELY(!(DOUBTFUL_KINDS >> kinds[edge] % 32 & 1) && target != node &&
                       bit_get(core, target)))
                continue;
            if (!may_count(reading, (uint32_t)node, edge))
                bit_set_atomic(reading->ignored.at, edge);
            else if (!bit_get(core, target))
                bit_set_atomic(flood->reached.at, target);
        }
}

/* The page's objects that counted edges lead to from its roots, which are most of a heap. Their
 * edges need no rule that depends on what else the page has, so this settles them. */
static void flood_core_of_page(struct flood *flood)
{
    const struct v8_reading *reading = flood->reading;
    const struct graph *graph = &reading->heap->graph;
    parallel_slices(reading->work->threads, reading->nodes.rows, check_core, flood);
    FOR_EACH_EDGE (edge, graph, 0)
        if (leads_to_page(reading, edge))
            bit_set(flood->reached.at, graph->targets.at[edge]);
    FOR_EACH_BIT (node, reading->core.at, false, reading->nodes.rows)
        if (bit_get(flood->reached.at, node))
            flood->queue.at[flood->queue.count++] = (uint32_t)node;
    flood_spread(flood, IGNORING_AS_IT_GOES);
}

static bool ignore_outside_core(struct v8_reading *reading, const u64_array *core,
                                struct error *error)
{
    const struct graph *graph = &reading->heap->graph;
    SCOPED(flood_free) struct flood page = {0};
    if (!flood_init(&page, reading, core, error))
        return false;
    FOR_EACH_BIT (edge, reading->ignored.at, true, graph->targets.count)
        if (edge_kind(reading, edge) != EDGE_WEAK)
            flood_add(&page, graph->targets.at[edge]);
    flood_spread(&page, ALL_BUT_WEAK);

    FOR_EACH_BIT (node, core->at, false, reading->nodes.rows) {
        bool is_engines = node != 0 && !bit_get(page.reached.at, node);
        FOR_EACH_EDGE (edge, graph, node)
            if (!may_count(reading, (uint32_t)node, edge) ||
                (is_engines && bit_get(page.reached.at, graph->targets.at[edge])))
                ignore(reading, edge);
    }
    return true;
}

static bool find_orphans(struct flood *flood, struct error *error)
{
    struct v8_reading *reading = flood->reading;
    const struct graph *graph = &reading->heap->graph;
    uint64_t node_count = reading->nodes.rows;
    SCOPED_ARRAY u64_array retained = {0};
    if (!init_bits(&retained, node_count, error))
        return false;
    flood_add(flood, 0);
    flood_spread(flood, COUNTED);

    /* Only unreached nodes have counted edges to unreached ones. */
    FOR_EACH_BIT (node, flood->reached.at, false, node_count)
        FOR_EACH_EDGE (edge, graph, node)
            if (!is_ignored(reading, edge))
                bit_set(retained.at, graph->targets.at[edge]);
    FOR_EACH_BIT (node, flood->reached.at, false, node_count) {
        if (bit_get(retained.at, node))
            continue;
        if (!array_push(&reading->orphans, error, (uint32_t)node))
            return false;
        flood_add(flood, (uint32_t)node);
    }
    flood_spread(flood, COUNTED);

    FOR_EACH_BIT (node, flood->reached.at, false, node_count) {
        if (!array_push(&reading->orphans, error, (uint32_t)node))
            return false;
        FOR_EACH_EDGE (edge, graph, node)
            ignore(reading, edge);
    }
    return true;
}

bool v8_find_ignored_edges(struct v8_reading *reading, struct error *error)
{
    SCOPED(flood_free) struct flood counted = {0};
    if (!flood_init(&counted, reading, &reading->core, error) ||
        !init_bits(&reading->ignored, reading->heap->graph.targets.count, error))
        return false;
    flood_core_of_page(&counted);
    return ignore_outside_core(reading, &counted.reached, error) && find_orphans(&counted, error);
}
