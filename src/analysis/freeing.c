#include "analysis/freeing.h"

#include "analysis/suspects/naming.h"

#define PREFETCH_DISTANCE 8

void letting_go_free(struct letting_go *letting_go)
{
    array_free(&letting_go->cuts);
    array_free(&letting_go->objects);
}

void freed_free(struct freed *freed)
{
    array_free(&freed->nodes);
    array_free(&freed->positions);
    array_free(&freed->sources);
    *freed = (struct freed){0};
}

static int by_edge(const void *left, const void *right)
{
    const struct cut *a = left;
    const struct cut *b = right;
    if (a->from != b->from || a->to != b->to)
        return COMPARE(pair_key(a->from, a->to), pair_key(b->from, b->to));
    return COMPARE(pair_key(a->is_weak, a->ordinal), pair_key(b->is_weak, b->ordinal));
}

static void put_in_order(cut_list *cuts)
{
    size_t sorted = 1;
    while (sorted < cuts->count && by_edge(&cuts->at[sorted - 1], &cuts->at[sorted]) < 0)
        sorted++;
    if (sorted >= cuts->count)
        return;
    array_sort(cuts, by_edge);
    size_t kept = 1;
    for (size_t i = 1; i < cuts->count; i++)
        if (by_edge(&cuts->at[kept - 1], &cuts->at[i]))
            cuts->at[kept++] = cuts->at[i];
    cuts->count = kept;
}

struct marking {
    const struct heap *heap;
    const uint8_t *strength;
    const cut_list *cuts;
    bitset has_cuts;
    u32_array first_cut; /* by rank in that, and one more */
    u32_array taken;     /* by a run of cuts' first: how many of them have met their edge */
    bitset unreached;    /* never the objects that are let go */
    u32_array queue;
    size_t head;
    u32_array behind_soft; /* strongly held nodes that a soft reference was found to lead to */
};

static void marking_free(struct marking *marking)
{
    array_free(&marking->has_cuts);
    array_free(&marking->first_cut);
    array_free(&marking->taken);
    array_free(&marking->unreached);
    array_free(&marking->queue);
    array_free(&marking->behind_soft);
}

HOT_INLINE void remove_node(bitset *set, uint32_t node)
{
    set->at[node / 32].bits &= ~(1U << (node % 32));
}

HOT_INLINE void reach(struct marking *marking, uint32_t node)
{
    remove_node(&marking->unreached, node);
    marking->queue.at[marking->queue.count++] = node;
}

/* Each cut takes away one edge. */
static bool take_cut(struct marking *marking, uint32_t from, uint32_t to, bool is_weak)
{
    const struct cut *cuts = marking->cuts->at;
    uint32_t rank = bitset_rank(&marking->has_cuts, from);
    size_t low = marking->first_cut.at[rank];
    size_t end = marking->first_cut.at[rank + 1];
    for (size_t high = end; low < high;) {
        size_t middle = (low + high) / 2;
        if (pair_key(cuts[middle].to, cuts[middle].is_weak) < pair_key(to, is_weak))
            low = middle + 1;
        else
            high = middle;
    }
    if (low == end || cuts[low].to != to || cuts[low].is_weak != is_weak)
        return false;
    size_t next = low + marking->taken.at[low];
    bool is_left = next < end && cuts[next].to == to && cuts[next].is_weak == is_weak;
    marking->taken.at[low] += is_left;
    return is_left;
}

/* With `past_soft`, soft references lead on as strong ones do. */
static bool mark(struct marking *marking, bool past_soft, struct error *error)
{
    const struct graph *graph = &marking->heap->graph;
    const uint8_t *strength = marking->strength;
    for (; marking->head < marking->queue.count; marking->head++) {
        const uint32_t *next = marking->queue.at + marking->head;
        if (marking->head + (size_t)2 * PREFETCH_DISTANCE < marking->queue.count) {
            graph_prefetch(graph, next[(size_t)2 * PREFETCH_DISTANCE]);
            graph_prefetch_edges(graph, next[PREFETCH_DISTANCE]);
        }
        uint32_t node = *next;
        bool has_cuts = bitset_has(&marking->has_cuts, node);
        struct edge_range edges = graph_edges(graph, node);
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
            if (!bitset_has(&marking->unreached, *edge) ||
                (UNLIKELY(has_cuts) && take_cut(marking, node, *edge, false)))
                continue;
            if (LIKELY(strength[node] == STRONG) || strength[*edge] != STRONG || past_soft)
                reach(marking, *edge);
            else if (strength[node] == SOFT && !array_push(&marking->behind_soft, error, *edge))
                return false;
        }
        struct weak_range weak = heap_weak_edges(marking->heap, node);
        for (const struct weak_edge *edge = weak.begin; edge != weak.end; edge++) {
            if (!bitset_has(&marking->unreached, edge->to) ||
                (has_cuts && take_cut(marking, node, edge->to, true)))
                continue;
            bool is_soft = MIN(edge->strength, strength[node]) >= SOFT;
            if (past_soft ? is_soft : strength[edge->to] != STRONG)
                reach(marking, edge->to);
            else if (is_soft && !array_push(&marking->behind_soft, error, edge->to))
                return false;
        }
    }
    return true;
}

static bool index_cuts(struct marking *marking, struct error *error)
{
    const cut_list *cuts = marking->cuts;
    if (!bitset_init(&marking->has_cuts, graph_node_count(&marking->heap->graph), error) ||
        !array_resize(&marking->taken, cuts->count, error))
        return false;
    for (uint32_t i = 0; i < cuts->count; i++) {
        if (!bitset_has(&marking->has_cuts, cuts->at[i].from) &&
            !array_push(&marking->first_cut, error, i))
            return false;
        bitset_add(&marking->has_cuts, cuts->at[i].from);
    }
    bitset_count(&marking->has_cuts);
    return array_push(&marking->first_cut, error, (uint32_t)cuts->count);
}

static bool locate_sources(struct marking *marking, const struct tree *tree,
                           const u32_array *objects, u32_array *sources, struct error *error)
{
    SCOPED_ARRAY bitset wanted = {0};
    if (!array_append(&wanted, marking->has_cuts.at, marking->has_cuts.count, error))
        return false;
    for (size_t i = 0; i < objects->count; i++)
        bitset_add(&wanted, objects->at[i]);
    uint32_t count = bitset_count(&wanted);
    for (uint32_t at = 0; at < tree->node.count && sources->count < count; at++)
        if (UNLIKELY(bitset_has(&wanted, tree->node.at[at])) && !array_push(sources, error, at))
            return false;
    return true;
}

/* A soft reference may also come from outside the subtree. */
static bool weigh_softly_kept(struct marking *marking, uint32_t dominator, const struct tree *tree,
                              struct freed *freed, struct error *error)
{
    const struct heap *heap = marking->heap;
    for (size_t i = 0; dominator && i < heap->weak_edges.count; i++) {
        const struct weak_edge *edge = &heap->weak_edges.at[i];
        if (edge->strength == SOFT && tree->strength.at[edge->from] >= SOFT &&
            !bitset_has(&freed->nodes, edge->from) && !bitset_has(&marking->has_cuts, edge->from) &&
            !array_push(&marking->behind_soft, error, edge->to))
            return false;
    }
    size_t first = marking->queue.count;
    for (size_t i = 0; i < marking->behind_soft.count; i++)
        if (bitset_has(&marking->unreached, marking->behind_soft.at[i]))
            reach(marking, marking->behind_soft.at[i]);
    if (!mark(marking, true, error))
        return false;
    for (size_t i = first; i < marking->queue.count; i++)
        freed->softly_kept += heap_shallow_size(heap, marking->queue.at[i]);
    return true;
}

static bool add_up(const struct heap *heap, const struct tree *tree, uint32_t dominator,
                   struct freed *freed, struct error *error)
{
    bool has_weak = tree->by_strength[STRONG].bytes < tree_retained(tree, 0);
    for (uint32_t at = dominator, end = tree_end(tree, at); at < end;) {
        if (!bitset_has(&freed->nodes, tree->node.at[at])) {
            at++;
            continue;
        }
        if (!array_push(&freed->positions, error, at))
            return false;
        freed->amount.bytes += tree_retained(tree, at);
        for (uint32_t last = tree_end(tree, at); at < last; at++) {
            const struct shape *shape = &heap->shapes.at[tree_shape_at(tree, at)];
            freed->amount.count += shape_is_counted(shape);
            if (has_weak && UNLIKELY(tree->strength.at[tree->node.at[at]] != STRONG))
                freed->weakly_held += shape->size;
        }
    }
    return true;
}

bool find_freed(const struct heap *heap, const struct tree *tree, struct letting_go *letting_go,
                struct freed *freed, struct error *error)
{
    const u32_array *objects = &letting_go->objects;
    SCOPED(marking_free)
    struct marking marking = {heap, tree->strength.at, .cuts = &letting_go->cuts};
    uint32_t node_count = graph_node_count(&heap->graph);
    uint32_t dominator = 0;
    put_in_order(&letting_go->cuts);
    if (!index_cuts(&marking, error) ||
        !locate_sources(&marking, tree, objects, &freed->sources, error) ||
        !bitset_init(&marking.unreached, node_count, error))
        return false;
    if (!freed->sources.count)
        return bitset_init(&freed->nodes, node_count, error);
    if (!find_common_dominator(tree, freed->sources.at[0], array_end(&freed->sources)[-1],
                               &dominator, error))
        return false;
    uint32_t end = tree_end(tree, dominator);
    for (uint32_t at = dominator; at < end; at++)
        bitset_add(&marking.unreached, tree->node.at[at]);
    for (size_t i = 0; i < objects->count; i++)
        remove_node(&marking.unreached, objects->at[i]);
    if (!array_reserve(&marking.queue, end - dominator, error))
        return false;
    if (bitset_has(&marking.unreached, tree->node.at[dominator]))
        reach(&marking, tree->node.at[dominator]);
    if (!mark(&marking, false, error) ||
        !array_append(&freed->nodes, marking.unreached.at, marking.unreached.count, error))
        return false;
    for (size_t i = 0; i < objects->count; i++)
        if (tree->strength.at[objects->at[i]] != UNREACHABLE)
            bitset_add(&freed->nodes, objects->at[i]);
    return add_up(heap, tree, dominator, freed, error) &&
           weigh_softly_kept(&marking, dominator, tree, freed, error);
}
