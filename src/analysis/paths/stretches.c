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

/* Whether a step from it does nothing but visit its targets, if none of those is a frame. */
HOT_INLINE bool is_plain(const struct search *search, uint32_t node)
{
    const struct heap *heap = search->heap;
    bool plain = search->tree->strength.at[node] == STRONG && node != heap->graph.root &&
                 node != search->groups.list && !bitset_has(&heap->has_weak_edges, node);
    for (size_t i = 0; i < search->all_cut_count; i++)
        plain &= search->all_cuts[i] >> 32 != node;
    return plain && !(search->moved && bitset_has(&search->moved->ends, node)) &&
           !(search->hiding_roles && search->all_cut_count &&
             search->hiding_roles[heap_type_of(heap, node)] == ROLE_HIDDEN);
}

/* `limit` leaves room for one lead from each node that is still to come. */
static struct lead *survey_batch(const struct search *search, uint32_t first, uint32_t count,
                                 struct lead *lead, const struct lead *limit)
{
    const struct heap *heap = search->heap;
    const uint32_t *nodes = search->queue.at + first;
    const uint64_t *is_reached = search->is_reached.at;
    struct edge_range edges[BATCH];
    for (uint32_t i = 0; i < count; i++) {
        graph_prefetch_edges(&heap->graph, nodes[i]);
        __builtin_prefetch(&search->tree->strength.at[nodes[i]]);
        __builtin_prefetch(&heap->has_weak_edges.at[nodes[i] / 32]);
    }
    for (uint32_t i = 0; i < count; i++)
        __builtin_prefetch((edges[i] = graph_edges(&heap->graph, nodes[i])).begin);
    for (uint32_t i = 0; i < count; i++) {
        ptrdiff_t degree = edges[i].end - edges[i].begin;
        struct lead *start = lead;
        uint32_t highest = NONE;
        if (degree < WIDE && degree < limit - lead && is_plain(search, nodes[i])) {
            highest = 0;
            for (const uint32_t *edge = edges[i].begin; edge < edges[i].end; edge++) {
                uint32_t target = *edge;
                *lead = (struct lead){first + i, target};
                lead += !bit_get(is_reached, target);
                highest = MAX(highest, target);
            }
        }
        if (UNLIKELY(!heap_is_object(heap, highest))) {
            *start = (struct lead){first + i, NONE};
            lead = start + 1;
        }
    }
    return lead;
}

static bool survey_stretch(void *context, unsigned worker, size_t index, struct error *error)
{
    (void)worker, (void)error;
    const struct survey *survey = context;
    const struct search *search = survey->search;
    struct stretch *stretch = &search->stretches.at[index];
    size_t first = search->head + index * STRETCH_NODES;
    size_t end = MIN(first + STRETCH_NODES, survey->end);
    struct lead *lead = stretch->leads;
    for (; first < end; first += BATCH) {
        for (size_t i = first + BATCH; i < MIN(first + (size_t)2 * BATCH, end); i++)
            graph_prefetch(&search->heap->graph, search->queue.at[i]);
        lead = survey_batch(search, (uint32_t)first, (uint32_t)MIN(BATCH, end - first), lead,
                            stretch->leads + STRETCH_LEADS - (end - first));
    }
    stretch->count = (size_t)(lead - stretch->leads);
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
