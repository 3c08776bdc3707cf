#include "analysis/paths/stretches.h"

#define MOST_STRETCHES 128
#define STRETCHES_A_THREAD 4 /* fewer do not repay starting one */
#define LOOK_AHEAD ((size_t)8)

struct survey {
    const struct search *search;
    size_t end;
};

bool reserve_stretches(struct search *search, struct error *error)
{
    size_t useful = graph_node_count(&search->heap->graph) / 8 / STRETCH_NODES + 1;
    return useful == 1 || array_resize(&search->stretches, MIN(useful, MOST_STRETCHES), error);
}

/* Whether a step from it does nothing but visit its targets, if those are all objects. */
HOT_INLINE bool is_plain(const struct search *search, uint32_t node)
{
    const struct heap *heap = search->heap;
    bool plain =
        (!search->has_weakly_held || strength_of(&search->tree->strength, node) == STRONG) &&
        node != heap->graph.root && node != search->groups.list &&
        !bitset_has(&heap->has_weak_edges, node);
    for (size_t i = 0; i < search->all_cut_count; i++)
        plain &= search->all_cuts[i] >> 32 != node;
    return plain && !(search->moved && bitset_has(&search->moved->ends, node)) &&
           !(search->hiding_roles && search->all_cut_count &&
             search->hiding_roles[heap_type_of(heap, node)] == ROLE_HIDDEN);
}

/* Each step reads what the one before has fetched, some nodes earlier. */
HOT_INLINE void fetch_ahead(const struct heap *heap, const struct graph *graph,
                            const uint32_t *next)
{
    graph_prefetch(graph, next[3 * LOOK_AHEAD]);
    graph_prefetch_edges(graph, next[2 * LOOK_AHEAD]);
    __builtin_prefetch(&heap->has_weak_edges.at[next[2 * LOOK_AHEAD] / 32]);
    struct edge_range edges = graph_edges(graph, next[LOOK_AHEAD]);
    __builtin_prefetch(edges.begin);
    __builtin_prefetch(edges.end);
}

static bool survey_stretch(void *context, unsigned worker, size_t index, struct error *error)
{
    (void)worker, (void)error;
    const struct survey *survey = context;
    const struct search search = *survey->search; /* which no store can then change */
    const struct graph graph = search.heap->graph;
    struct stretch *stretch = &search.stretches.at[index];
    size_t place = search.head + index * STRETCH_NODES;
    size_t lead = 0;
    for (size_t end = MIN(place + STRETCH_NODES, survey->end); place < end; place++) {
        if (place + 3 * LOOK_AHEAD < search.queue.count)
            fetch_ahead(search.heap, &graph, search.queue.at + place);
        struct edge_range edges = graph_edges(&graph, search.queue.at[place]);
        size_t degree = (size_t)(edges.end - edges.begin);
        /* There stays room for one lead from each node that is still to come. */
        if (UNLIKELY(degree >= WIDE || lead + degree + (end - place) > STRETCH_LEADS ||
                     !is_plain(&search, search.queue.at[place]))) {
            stretch->places[lead] = (uint32_t)place;
            stretch->targets[lead++] = graph_node_count(&graph);
            continue;
        }
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
            uint32_t target = stretch->targets[lead] = *edge;
            stretch->places[lead] = (uint32_t)place;
            lead += !bit_get(search.is_reached.at, target);
        }
    }
    stretch->count = lead;
    return true;
}

size_t survey_stretches(const struct search *search, size_t *end)
{
    *end = MIN(*end, search->head + search->stretches.count * STRETCH_NODES);
    size_t count = (*end - search->head + STRETCH_NODES - 1) / STRETCH_NODES;
    unsigned threads = (unsigned)MIN(search->threads, count / STRETCHES_A_THREAD + 1);
    parallel_for(threads, count, survey_stretch, &(struct survey){search, *end}, NULL);
    return count;
}
