/* A directed graph in two columns: every node's targets, in node order, and where each node's
 * targets begin. Nodes are dense 32-bit numbers; edges are counted in 64 bits. */
#pragma once

#include "base/ascending.h"
#include "base/packed.h"

#define MAX_NODES (UINT32_MAX - 1)

struct graph {
    uint32_t root;
    struct ascending first_edge;     /* one more entry than there are nodes */
    struct packed packed_first_edge; /* takes its place in a heap that has been read */
    u32_array targets;
};

struct edge_range {
    const uint32_t *begin;
    const uint32_t *end;
};

HOT_INLINE uint32_t graph_node_count(const struct graph *graph)
{
    return (uint32_t)(graph->first_edge.low.count + graph->packed_first_edge.count - 1);
}

HOT_INLINE uint64_t graph_first_edge(const struct graph *graph, size_t node)
{
    return LIKELY(graph->packed_first_edge.count) ? packed_get(&graph->packed_first_edge, node)
                                                  : ascending_get(&graph->first_edge, node);
}

HOT_INLINE struct edge_range graph_edges(const struct graph *graph, uint32_t node)
{
    if (LIKELY(graph->packed_first_edge.count)) {
        uint64_t pair[2];
        packed_get_pair(&graph->packed_first_edge, node, pair);
        return (struct edge_range){graph->targets.at + pair[0], graph->targets.at + pair[1]};
    }
    return (struct edge_range){graph->targets.at + graph_first_edge(graph, node),
                               graph->targets.at + graph_first_edge(graph, (size_t)node + 1)};
}

/* For a loop over a list: each of these may be called a few turns after the one before. */
HOT_INLINE void graph_prefetch(const struct graph *graph, uint32_t node)
{
    if (LIKELY(graph->packed_first_edge.count))
        packed_prefetch_block(&graph->packed_first_edge, node);
}

HOT_INLINE void graph_prefetch_first_edge(const struct graph *graph, uint32_t node)
{
    if (LIKELY(graph->packed_first_edge.count))
        packed_prefetch(&graph->packed_first_edge, node);
}

/* Fetches where its edges would be if its neighbours had as many each, and returns that place. */
HOT_INLINE uintptr_t graph_prefetch_edges(const struct graph *graph, uint32_t node)
{
    if (UNLIKELY(node + (uint64_t)PACKED_BLOCK >= graph->packed_first_edge.count))
        return 0;
    const struct packed_block *block = &graph->packed_first_edge.blocks.at[node / PACKED_BLOCK];
    uint64_t guess =
        block->base + (block[1].base - block->base) * (node % PACKED_BLOCK) / PACKED_BLOCK;
    uintptr_t address = (uintptr_t)graph->targets.at + guess * sizeof(uint32_t);
    packed_prefetch(&graph->packed_first_edge, node);
    __builtin_prefetch((const void *)address);
    return address;
}

bool graph_has_edge(const struct graph *graph, uint32_t from, uint32_t to);

/* The node whose edge that is. The search starts from `low`, which is at or before it, and widens
 * as it goes. */
uint32_t graph_source_of(const struct graph *graph, uint64_t edge, uint32_t low);

/* To build a graph node by node: begin, then push each node's targets and end the node. */
bool graph_begin(struct graph *graph, struct error *error);
bool graph_end_node(struct graph *graph, struct error *error);

/* Builds a graph from edges made with pair_key(from, to), which it sorts. */
bool graph_from_edges(struct graph *graph, uint32_t node_count, u64_array *edges,
                      struct error *error);

void graph_evict(const struct graph *graph);
void graph_free(struct graph *graph);
