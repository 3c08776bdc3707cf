#include "analysis/paths/referrers.h"

#include "analysis/paths/edge_scan.h"
#include "analysis/paths/search.h"
#include "heap/inspector.h"

#define PREFETCH_DISTANCE ((size_t)8)

struct builder {
    struct referrers *referrers;
    const struct heap *heap;
    const struct tree *tree;
    unsigned threads;
    uint32_t only; /* the node whose referrers are wanted, or NONE */
    struct search search;
    u32_array unfilled; /* by node: how many of its referrers are still to be placed */
};

static void builder_free(struct builder *builder)
{
    search_free(&builder->search);
    array_free(&builder->unfilled);
}

static bool make_room(struct builder *builder, struct error *error)
{
    const struct graph *graph = &builder->heap->graph;
    struct graph *reverse = &builder->referrers->strong;
    uint32_t node_count = graph_node_count(graph);
    if (!array_resize(&builder->unfilled, node_count, error) ||
        !array_resize(&reverse->first_edge.low, (size_t)node_count + 1, error) ||
        !array_reserve(&reverse->targets, graph->targets.count + 1, error))
        return false;
    reverse->targets.count = graph->targets.count;
    uint32_t *counts = builder->unfilled.at;
    const uint32_t *targets = graph->targets.at;
    for (size_t edge = 0, count = graph->targets.count; edge < count; edge++)
        if (UNLIKELY(!++counts[targets[edge]]))
            return fail(error, "an object has more than %u referrers, which is the limit", NONE);
    uint64_t total = 0;
    for (size_t node = 0; node < node_count; node++)
        if (!ascending_set(&reverse->first_edge, node + 1, total += counts[node], error))
            return false;
    array_populate(&reverse->targets.raw, 0, total * sizeof *targets);
    return true;
}

static bool list_others(struct builder *builder, struct error *error)
{
    const struct heap *heap = builder->heap;
    SCOPED_ARRAY u64_array pairs = {0};
    for (size_t i = 0; i < heap->weak_edges.count; i++)
        if (!array_push(&pairs, error,
                        pair_key(heap->weak_edges.at[i].to, heap->weak_edges.at[i].from)))
            return false;
    if (heap->reader->add_idle_edges && !heap->reader->add_idle_edges(heap, &pairs, error))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < pairs.count; i++)
        if (builder->only == NONE || pairs.at[i] >> 32 == builder->only)
            pairs.at[kept++] = pairs.at[i];
    pairs.count = kept;
    array_sort(&pairs, compare_u64);
    for (size_t i = 0; i < pairs.count; i++)
        if (!array_push(
                &builder->referrers->others, error,
                (struct incoming_edge){(uint32_t)pairs.at[i], (uint32_t)(pairs.at[i] >> 32)}))
            return false;
    return true;
}

static bool locate_nodes(struct builder *builder, struct error *error)
{
    return tree_list_positions(builder->tree, builder->threads, &builder->referrers->position,
                               error);
}

static bool search_everything(struct builder *builder, struct error *error)
{
    if (!search_init(&builder->search, builder->heap, builder->tree, error))
        return false;
    builder->search.threads = builder->threads;
    search_to_end(&builder->search);
    return true;
}

static bool prepare(void *context, unsigned worker, size_t task, struct error *error)
{
    static bool (*const TASKS[])(struct builder *, struct error *) = {search_everything, make_room,
                                                                      locate_nodes, list_others};
    (void)worker;
    return TASKS[task](context, error);
}

HOT_INLINE void place_edges(const struct builder *builder, uint32_t from)
{
    const struct graph *reverse = &builder->referrers->strong;
    struct edge_range edges = graph_edges(&builder->heap->graph, from);
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
        reverse->targets.at[ascending_get(&reverse->first_edge, (size_t)*edge + 1) -
                            builder->unfilled.at[*edge]--] = from;
}

static void place_all_edges(const struct builder *builder)
{
    const struct graph *graph = &builder->heap->graph;
    const struct graph *reverse = &builder->referrers->strong;
    const uint32_t *queue = builder->search.queue.at;
    for (size_t i = 0, count = builder->search.queue.count; i < count; i++) {
        if (i + 4 * PREFETCH_DISTANCE < count) {
            graph_prefetch(graph, queue[i + 4 * PREFETCH_DISTANCE]);
            graph_prefetch_edges(graph, queue[i + 3 * PREFETCH_DISTANCE]);
            struct edge_range ahead = graph_edges(graph, queue[i + 2 * PREFETCH_DISTANCE]);
            for (const uint32_t *edge = ahead.begin; edge < ahead.end; edge++) {
                __builtin_prefetch(&reverse->first_edge.low.at[(size_t)*edge + 1]);
                __builtin_prefetch(&builder->unfilled.at[*edge]);
            }
            ahead = graph_edges(graph, queue[i + PREFETCH_DISTANCE]);
            for (const uint32_t *edge = ahead.begin; edge < ahead.end; edge++)
                __builtin_prefetch(graph_edges(reverse, *edge).begin);
        }
        place_edges(builder, queue[i]);
    }
    for (uint32_t node = 0, count = graph_node_count(graph); node < count; node++)
        if (strength_of(&builder->tree->strength, node) == UNREACHABLE)
            place_edges(builder, node);
}

static bool list_weak_parents(struct builder *builder, struct error *error)
{
    struct referrers *referrers = builder->referrers;
    for (size_t i = 0; i < referrers->others.count; i++) {
        struct incoming_edge edge = referrers->others.at[i];
        if (strength_of(&builder->tree->strength, edge.to) != STRONG &&
            search_parent(&builder->search, edge.to) == edge.from &&
            !array_push(&referrers->weak_parents, error, edge))
            return false;
    }
    return true;
}

bool referrers_build(struct referrers *referrers, const struct heap *heap, const struct tree *tree,
                     struct work *work, struct error *error)
{
    SCOPED(builder_free)
    struct builder builder = {
        .referrers = referrers, .heap = heap, .tree = tree, .threads = work->threads, .only = NONE};
    progress_begin(&work->progress, "indexing referrers", 0);
    if (!parallel_for(work->threads, 4, prepare, &builder, error))
        return false;
    place_all_edges(&builder);
    return list_weak_parents(&builder, error);
}

/* Lists those of the nodes that a search reaches first, and takes them out of the set. */
static bool list_nearest(struct builder *builder, u64_array *is_left, uint64_t count,
                         struct error *error)
{
    struct search *search = &builder->search;
    u32_array *list = &builder->referrers->strong.targets;
    if (!search_init(search, builder->heap, builder->tree, error) ||
        !search_only_for_trails(search, error))
        return false;
    search->threads = builder->threads;
    for (size_t place = 0; list->count < count;) {
        if (place == search->queue.count) {
            if (!search_advance(search))
                break;
            continue;
        }
        uint32_t node = search->queue.at[place++];
        if (UNLIKELY(bit_get(is_left->at, node))) {
            bit_clear(is_left->at, node);
            list->at[list->count++] = node;
        }
    }
    return true;
}

bool referrers_build_for(struct referrers *referrers, const struct heap *heap,
                         const struct tree *tree, uint32_t node, uint64_t in_order,
                         unsigned threads, struct error *error)
{
    SCOPED(builder_free)
    struct builder builder = {referrers, heap, tree, .threads = threads, .only = node};
    SCOPED_ARRAY u64_array edges = {0};
    SCOPED_ARRAY u64_array is_left = {0};
    u32_array *list = &referrers->strong.targets;
    referrers->is_for_one = true;
    if (!scan_for_all_referrers(heap, node, threads, &edges, error) ||
        !array_resize(&is_left, graph_node_count(&heap->graph) / 64 + 1, error) ||
        !array_reserve(list, edges.count + 1, error))
        return false;
    uint64_t reachable = 0;
    for (size_t i = 0; i < edges.count; i++) {
        uint32_t from = (uint32_t)edges.at[i];
        reachable +=
            !bit_get(is_left.at, from) && strength_of(&tree->strength, from) != UNREACHABLE;
        bit_set(is_left.at, from);
    }
    /* The last needs no search. */
    if (reachable > 1 && !list_nearest(&builder, &is_left, MIN(in_order, reachable - 1), error))
        return false;
    search_free(&builder.search);
    for (unsigned garbage = 0; garbage < 2; garbage++) {
        for (size_t i = 0; i < edges.count; i++) {
            uint32_t from = (uint32_t)edges.at[i];
            if (bit_get(is_left.at, from) &&
                (garbage || strength_of(&tree->strength, from) != UNREACHABLE)) {
                bit_clear(is_left.at, from);
                list->at[list->count++] = from;
            }
        }
    }
    return list_others(&builder, error) && locate_nodes(&builder, error);
}

void referrers_free(struct referrers *referrers)
{
    struct columns columns = {0};
    referrers_list_columns(referrers, &columns);
    columns_free(&columns);
    referrers->is_for_one = false;
}

void referrers_list_columns(struct referrers *referrers, struct columns *columns)
{
    columns_add(columns, &referrers->strong.first_edge.low);
    columns_add(columns, &referrers->strong.first_edge.carries);
    columns_add(columns, &referrers->strong.targets);
    columns_add(columns, &referrers->others);
    columns_add(columns, &referrers->weak_parents);
    columns_add(columns, &referrers->position);
}

uint32_t referrers_parent(const struct referrers *referrers, uint32_t node)
{
    const incoming_edges *weak = &referrers->weak_parents;
    size_t row = FIRST_ROW(*weak, struct incoming_edge, to, node);
    return row < weak->count && weak->at[row].to == node
               ? weak->at[row].from
               : *graph_edges(&referrers->strong, node).begin;
}

struct referrer_walk referrers_of(const struct referrers *referrers, uint32_t node)
{
    const incoming_edges *others = &referrers->others;
    const u32_array *all = &referrers->strong.targets;
    struct referrer_walk walk = {referrers->is_for_one
                                     ? (struct edge_range){all->at, array_end(all)}
                                     : graph_edges(&referrers->strong, node),
                                 .last = NONE};
    if (others->count) {
        walk.other = others->at + FIRST_ROW(*others, struct incoming_edge, to, node);
        walk.others_end = others->at + FIRST_ROW(*others, struct incoming_edge, to, node + 1);
    }
    return walk;
}

uint32_t referrers_next(struct referrer_walk *walk)
{
    while (walk->strong.begin < walk->strong.end)
        if (*walk->strong.begin++ != walk->last)
            return walk->last = walk->strong.begin[-1];
    walk->last = walk->weak ? walk->last : NONE;
    walk->weak = true;
    while (walk->other != walk->others_end)
        if (walk->other++->from != walk->last)
            return walk->last = walk->other[-1].from;
    return NONE;
}
