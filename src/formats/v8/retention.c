/* Which edges retain, by DevTools' rules.
 *
 * Ignored are weak edges, self edges, shortcuts that are not the root's, the table's half of a
 * WeakMap pair, and edges from the engine's objects to the page's. Nothing is garbage: a node that
 * no counted edge leads to hangs from the root, and so does each node still left after that. */
#include "formats/v8/reading.h"

#include "heap/rooting.h"

#include <string.h>

struct flood {
    struct v8_reading *reading;
    bitset reached;
    u32_array queue;
    size_t head;
};

static void flood_free(struct flood *flood)
{
    array_free(&flood->reached);
    array_free(&flood->queue);
}

static bool flood_init(struct flood *flood, struct v8_reading *reading, struct error *error)
{
    flood->reading = reading;
    return bitset_init(&flood->reached, reading->nodes.rows, error) &&
           array_reserve(&flood->queue, reading->nodes.rows, error);
}

HOT_INLINE void flood_add(struct flood *flood, uint32_t node)
{
    if (bitset_has(&flood->reached, node))
        return;
    bitset_add(&flood->reached, node);
    flood->queue.at[flood->queue.count++] = node;
}

HOT_INLINE bool is_ignored(const struct v8_reading *reading, uint64_t edge)
{
    return reading->ignored.at[edge / 64] >> (edge % 64) & 1;
}

static void ignore(struct v8_reading *reading, uint64_t edge)
{
    reading->ignored.at[edge / 64] |= (uint64_t)1 << (edge % 64);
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

/* The page's objects that counted edges lead to from its roots, which are most of a heap. Their
 * edges need no rule that depends on what else the page has, so this one pass settles them. */
static void flood_core_of_page(struct flood *flood)
{
    const struct v8_reading *reading = flood->reading;
    const struct graph *graph = &reading->heap->graph;
    FOR_EACH_EDGE (edge, graph, 0) {
        uint32_t child = graph->targets.at[edge];
        if (edge_kind(reading, edge) == EDGE_SHORTCUT ||
            (edge_kind(reading, edge) == EDGE_ELEMENT &&
             node_is(reading, child, NODE_SYNTHETIC, NAME_DOM_TREES)))
            flood_add(flood, child);
    }
    flood_spread(flood, IGNORING_AS_IT_GOES);
}

static bool ignore_outside_core(struct v8_reading *reading, const bitset *core, struct error *error)
{
    const struct graph *graph = &reading->heap->graph;
    SCOPED(flood_free) struct flood page = {0};
    if (!flood_init(&page, reading, error))
        return false;
    memcpy(page.reached.at, core->at, core->count * sizeof *core->at);
    for (size_t word = 0; word < reading->ignored.count; word++)
        for (uint64_t bits = reading->ignored.at[word]; bits; bits &= bits - 1) {
            uint64_t edge = word * 64 + (unsigned)__builtin_ctzll(bits);
            if (edge_kind(reading, edge) != EDGE_WEAK)
                flood_add(&page, graph->targets.at[edge]);
        }
    flood_spread(&page, ALL_BUT_WEAK);

    for (uint32_t node = 0; node < reading->nodes.rows; node++) {
        if (bitset_has(core, node))
            continue;
        bool is_engines = node != 0 && !bitset_has(&page.reached, node);
        FOR_EACH_EDGE (edge, graph, node)
            if (!may_count(reading, node, edge) ||
                (is_engines && bitset_has(&page.reached, graph->targets.at[edge])))
                ignore(reading, edge);
    }
    return true;
}

static bool find_orphans(struct flood *flood, struct error *error)
{
    struct v8_reading *reading = flood->reading;
    const struct graph *graph = &reading->heap->graph;
    uint32_t node_count = (uint32_t)reading->nodes.rows;
    SCOPED_ARRAY bitset retained = {0};
    if (!bitset_init(&retained, node_count, error))
        return false;
    flood_add(flood, 0);
    flood_spread(flood, COUNTED);

    /* Only unreached nodes have counted edges to unreached ones. */
    for (uint32_t node = 0; node < node_count; node++)
        if (!bitset_has(&flood->reached, node))
            FOR_EACH_EDGE (edge, graph, node)
                if (!is_ignored(reading, edge))
                    bitset_add(&retained, graph->targets.at[edge]);
    for (uint32_t node = 0; node < node_count; node++) {
        if (bitset_has(&flood->reached, node) || bitset_has(&retained, node))
            continue;
        if (!array_push(&reading->orphans, error, node))
            return false;
        flood_add(flood, node);
    }
    flood_spread(flood, COUNTED);

    for (uint32_t node = 0; node < node_count; node++) {
        if (bitset_has(&flood->reached, node))
            continue;
        if (!array_push(&reading->orphans, error, node))
            return false;
        FOR_EACH_EDGE (edge, graph, node)
            ignore(reading, edge);
    }
    return true;
}

bool v8_find_ignored_edges(struct v8_reading *reading, struct error *error)
{
    SCOPED(flood_free) struct flood counted = {0};
    if (!flood_init(&counted, reading, error) ||
        !array_resize(&reading->ignored, reading->heap->graph.targets.count / 64 + 1, error))
        return false;
    flood_core_of_page(&counted);
    return ignore_outside_core(reading, &counted.reached, error) && find_orphans(&counted, error);
}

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
            (!is_ignored(reading, edge) && !array_push(&heap->roots, error, root)))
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

/* Moves the edges `distance` places on, to make room for the root's new ones. */
static bool shift_edges(struct v8_reading *reading, size_t distance, struct error *error)
{
    u32_array *targets = &reading->heap->graph.targets;
    u32_array *names = &reading->state->edge_names;
    u8_array *kinds = &reading->state->edge_kinds;
    size_t count = targets->count;
    if (!array_resize(targets, count + distance, error) ||
        !array_resize(names, count + distance, error) ||
        !array_resize(kinds, count + distance, error))
        return false;
    memmove(targets->at + distance, targets->at, count * sizeof *targets->at);
    memmove(names->at + distance, names->at, count * sizeof *names->at);
    memmove(kinds->at + distance, kinds->at, count);
    return true;
}

bool v8_settle_edges(struct v8_reading *reading, struct error *error)
{
    struct graph *graph = &reading->heap->graph;
    struct v8_state *state = reading->state;
    size_t shift = reading->orphans.count;
    if (!make_roots(reading, error) || (shift && !shift_edges(reading, shift, error)))
        return false;
    uint32_t *targets = graph->targets.at;
    uint32_t *names = state->edge_names.at;
    uint8_t *kinds = state->edge_kinds.at;
    if (shift)
        memcpy(targets, reading->orphans.at, shift * sizeof *targets);

    SCOPED(ascending_free) struct ascending before = graph->first_edge;
    graph->first_edge = (struct ascending){0};
    if (!array_resize(&graph->first_edge.low, before.low.count, error))
        return false;
    size_t kept = shift;
    for (uint64_t node = 0, edge = 0; node < reading->nodes.rows; node++) {
        for (uint64_t end = ascending_get(&before, node + 1); edge < end; edge++) {
            size_t at = edge + shift;
            if (UNLIKELY(is_ignored(reading, edge))) {
                struct ignored_edge ignored = {(uint32_t)node, targets[at], names[at], kinds[at]};
                if (!array_push(&state->ignored_edges, error, ignored))
                    return false;
                continue;
            }
            targets[kept] = targets[at];
            names[kept] = names[at];
            kinds[kept++] = kinds[at];
        }
        if (!ascending_set(&graph->first_edge, node + 1, kept, error))
            return false;
    }
    graph->targets.count = state->edge_names.count = state->edge_kinds.count = kept;
    return bitset_init(&reading->heap->has_weak_edges, reading->nodes.rows, error);
}
