#include "analysis/paths/stretches.h"

#define MOST_STRETCHES 128
#define STRETCHES_A_THREAD 4 /* fewer do not repay starting one */
#define BATCH 64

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

/* `spare` is room for one lead from each node that is still to come. */
static void survey_batch(const struct search *search, uint32_t first, uint32_t count,
                         struct stretch *stretch, size_t spare)
{
    const struct heap *heap = search->heap;
    const struct graph graph = heap->graph;
    const uint32_t *nodes = search->queue.at + first;
    struct edge_range edges[BATCH];
    for (uint32_t i = 0; i < count; i++) {
        graph_prefetch_edges(&graph, nodes[i]);
        __builtin_prefetch(&heap->has_weak_edges.at[nodes[i] / 32]);
    }
    for (uint32_t i = 0; i < count; i++)
        __builtin_prefetch((edges[i] = graph_edges(&graph, nodes[i])).begin);
    const uint64_t *is_reached = search->is_reached.at;
    size_t lead = stretch->count;
    for (uint32_t i = 0; i < count; i++) {
        size_t degree = (size_t)(edges[i].end - edges[i].begin);
        if (UNLIKELY(degree >= WIDE || lead + degree + spare > STRETCH_LEADS ||
                     !is_plain(search, nodes[i]))) {
            stretch->places[lead] = first + i;
            stretch->targets[lead++] = graph_node_count(&graph);
            continue;
        }
        for (const uint32_t *edge = edges[i].begin; edge < edges[i].end; edge++) {
            uint32_t target = stretch->targets[lead] = *edge;
            stretch->places[lead] = first + i;
            lead += !bit_get(is_reached, target);
        }
    }
    stretch->count = lead;
}

static bool survey_stretch(void *context, unsigned worker, size_t index, struct error *error)
{
    (void)worker, (void)error;
    const struct survey *survey = context;
    const struct search *search = survey->search;
    struct stretch *stretch = &search->stretches.at[index];
    size_t first = search->head + index * STRETCH_NODES;
    size_t end = MIN(first + STRETCH_NODES, survey->end);
    for (stretch->count = 0; first < end; first += BATCH) {
        for (size_t i = first + BATCH; i < MIN(first + (size_t)2 * BATCH, end); i++)
            graph_prefetch(&search->heap->graph, search->queue.at[i]);
        survey_batch(search, (uint32_t)first, (uint32_t)MIN(BATCH, end - first), stretch,
                     end - first);
    }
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
