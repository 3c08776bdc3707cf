#include "heap/graph.h"

#include "base/radix_sort.h"

bool graph_has_edge(const struct graph *graph, uint32_t from, uint32_t to)
{
    struct edge_range edges = graph_edges(graph, from);
    while (edges.begin < edges.end && *edges.begin != to)
        edges.begin++;
    return edges.begin < edges.end;
}

uint32_t graph_source_of(const struct graph *graph, uint64_t edge, uint32_t low)
{
    uint64_t count = graph_node_count(graph);
    for (uint64_t step = 1; step;) {
        bool beyond = low + step >= count || graph_first_edge(graph, low + step) > edge;
        low += beyond ? 0 : (uint32_t)step;
        step = beyond ? step / 2 : step * 2;
    }
    return low;
}

bool graph_begin(struct graph *graph, struct error *error)
{
    /* With room for one target, an empty edge range is still made of real pointers. */
    return array_resize(&graph->first_edge.low, 1, error) &&
           array_reserve(&graph->targets, 1, error);
}

bool graph_end_node(struct graph *graph, struct error *error)
{
    size_t next = graph->first_edge.low.count;
    if (next > MAX_NODES)
        return fail(error, "the heap has more than %u objects, which is the limit", MAX_NODES);
    return array_resize(&graph->first_edge.low, next + 1, error) &&
           ascending_set(&graph->first_edge, next, graph->targets.count, error);
}

bool graph_from_edges(struct graph *graph, uint32_t node_count, u64_array *edges,
                      struct error *error)
{
    radix_sort_by_high_half(edges, node_count);
    if (!graph_begin(graph, error))
        return false;
    size_t next = 0;
    for (uint32_t node = 0; node < node_count; node++) {
        for (; next < edges->count && edges->at[next] >> 32 == node; next++)
            if (!array_push(&graph->targets, error, (uint32_t)edges->at[next]))
                return false;
        if (!graph_end_node(graph, error))
            return false;
    }
    return true;
}

void graph_evict(const struct graph *graph)
{
    array_evict(&graph->packed_first_edge.words);
    array_evict(&graph->targets);
}

void graph_free(struct graph *graph)
{
    ascending_free(&graph->first_edge);
    packed_free(&graph->packed_first_edge);
    array_free(&graph->targets);
}
