#include "analysis/paths/edge_scan.h"

#include "base/map.h"
#include "base/radix_sort.h"

#define EDGES_A_TASK ((size_t)1 << 20)

struct scan {
    const struct graph *graph;
    const struct tree *tree; /* NULL if any source will do */
    const bitset *wanted;
    u64_array by_worker[MAX_THREADS];
};

static void scan_free(struct scan *scan)
{
    for (size_t i = 0; i < MAX_THREADS; i++)
        array_free(&scan->by_worker[i]);
}

static bool scan_edges(void *context, unsigned worker, size_t task, struct error *error)
{
    struct scan *scan = context;
    const uint32_t *targets = scan->graph->targets.at;
    const bitset wanted = *scan->wanted;
    size_t end = MIN((task + 1) * EDGES_A_TASK, scan->graph->targets.count);
    uint32_t from = 0;
    for (size_t edge = task * EDGES_A_TASK; edge < end; edge++) {
        if (LIKELY(!bitset_has(&wanted, targets[edge])))
            continue;
        from = graph_source_of(scan->graph, edge, from);
        if ((!scan->tree || strength_of(&scan->tree->strength, from) == STRONG) &&
            !array_push(&scan->by_worker[worker], error, pair_key(targets[edge], from)))
            return false;
    }
    return true;
}

bool scan_for_referrers(const struct heap *heap, const struct tree *tree, const bitset *wanted,
                        unsigned threads, u64_array *edges, struct error *error)
{
    SCOPED(scan_free) struct scan scan = {.graph = &heap->graph, .tree = tree, .wanted = wanted};
    if (!parallel_for(threads, heap->graph.targets.count / EDGES_A_TASK + 1, scan_edges, &scan,
                      error))
        return false;
    for (size_t i = 0; i < threads; i++)
        if (!array_append(edges, scan.by_worker[i].at, scan.by_worker[i].count, error))
            return false;
    array_sort(edges, compare_u64);
    return true;
}

bool scan_for_all_referrers(const struct heap *heap, uint32_t node, unsigned threads,
                            u64_array *edges, struct error *error)
{
    SCOPED_ARRAY bitset wanted = {0};
    if (!bitset_init(&wanted, graph_node_count(&heap->graph), error))
        return false;
    bitset_add(&wanted, node);
    return scan_for_referrers(heap, NULL, &wanted, threads, edges, error);
}

size_t first_edge_to(const u64_array *edges, uint32_t node)
{
    return first_with_high_half(edges, 0, edges->count, node);
}
