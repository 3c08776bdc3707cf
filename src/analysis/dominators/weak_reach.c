/* No edge that counts leads from a weakly reachable node back to a strong one. So the strong graph
 * can be replaced by the branches of its dominator tree that lead to weak edges, and the rest is
 * a small dominator problem of its own. */
#include "analysis/dominators/dominators.h"

#include <string.h>

struct weak_problem {
    const struct heap *heap;
    struct dominators *strong;
    uint8_t *strength;

    u32_array weak_nodes;
    bitset members;     /* the weak nodes and the branches; ranks number the small graph */
    u32_array branches; /* strong numbers */
    bitset on_branch;   /* the same, while they are being found */
    u64_array edges;
    struct graph graph;
    struct dominators solved;
};

static void weak_problem_free(struct weak_problem *problem)
{
    array_free(&problem->weak_nodes);
    array_free(&problem->members);
    array_free(&problem->branches);
    array_free(&problem->on_branch);
    array_free(&problem->edges);
    graph_free(&problem->graph);
    dominators_free(&problem->solved);
}

static void mark_strong(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    const struct weak_problem *problem = context;
    const uint32_t *nodes = problem->strong->node.at;
    uint8_t *strength = problem->strength;
    for (size_t number = begin; number < end; number++)
        strength[nodes[number]] = STRONG;
}

static bool reach(struct weak_problem *problem, uint32_t node, enum strength strength,
                  struct error *error)
{
    if (problem->strength[node] != UNREACHABLE)
        return true;
    problem->strength[node] = (uint8_t)strength;
    return array_push(&problem->weak_nodes, error, node);
}

static bool label_tier(struct weak_problem *problem, enum strength tier, struct error *error)
{
    const struct heap *heap = problem->heap;
    size_t next = problem->weak_nodes.count;
    for (size_t i = 0; i < heap->weak_edges.count; i++) {
        const struct weak_edge *edge = &heap->weak_edges.at[i];
        if (edge->strength == tier && problem->strength[edge->from] != UNREACHABLE &&
            !reach(problem, edge->to, tier, error))
            return false;
    }
    for (; next < problem->weak_nodes.count; next++) {
        uint32_t node = problem->weak_nodes.at[next];
        struct edge_range edges = graph_edges(&heap->graph, node);
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
            if (!reach(problem, *edge, tier, error))
                return false;
        struct weak_range weak = heap_weak_edges(heap, node);
        for (const struct weak_edge *edge = weak.begin; edge != weak.end; edge++)
            if (edge->strength >= tier && !reach(problem, edge->to, tier, error))
                return false;
    }
    return true;
}

static bool counts(const struct weak_problem *problem, uint32_t from, uint32_t to)
{
    return problem->strength[from] != UNREACHABLE && problem->strength[to] != STRONG;
}

/* Slices have whole words of the set to themselves. */
static void find_tips(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    struct weak_problem *problem = context;
    const bitset members = problem->members;
    const uint32_t *nodes = problem->strong->node.at;
    for (size_t number = begin; number < end; number++)
        if (UNLIKELY(bitset_has(&members, nodes[number])))
            bitset_add(&problem->on_branch, (uint32_t)number);
}

static bool choose_members(struct weak_problem *problem, unsigned threads, struct error *error)
{
    const struct heap *heap = problem->heap;
    const struct dominators *strong = problem->strong;
    bitset *members = &problem->members;
    if (!bitset_init(members, graph_node_count(&heap->graph), error) ||
        !bitset_init(&problem->on_branch, strong->node.count, error))
        return false;
    for (size_t i = 0; i < problem->weak_nodes.count; i++)
        bitset_add(members, problem->weak_nodes.at[i]);
    for (size_t i = 0; i < heap->weak_edges.count; i++)
        if (counts(problem, heap->weak_edges.at[i].from, heap->weak_edges.at[i].to))
            bitset_add(members, heap->weak_edges.at[i].from);
    parallel_slices(threads, strong->node.count, find_tips, problem);
    for (size_t number = strong->node.count; number-- > 0;) {
        if (LIKELY(!problem->on_branch.at[number / 32].bits))
            number -= number % 32;
        if (!bitset_has(&problem->on_branch, (uint32_t)number))
            continue;
        bitset_add(&problem->on_branch, strong->dominator.at[number]);
        bitset_add(members, strong->node.at[number]);
        if (!array_push(&problem->branches, error, (uint32_t)number))
            return false;
    }
    array_free(&problem->on_branch);
    return true;
}

static bool add_edge(struct weak_problem *problem, uint32_t from, uint32_t to, struct error *error)
{
    const bitset *members = &problem->members;
    return array_push(&problem->edges, error,
                      pair_key(bitset_rank(members, from), bitset_rank(members, to)));
}

static bool build_graph(struct weak_problem *problem, struct error *error)
{
    const struct heap *heap = problem->heap;
    const struct dominators *strong = problem->strong;
    uint32_t member_count = bitset_count(&problem->members);
    for (size_t i = 0; i < problem->branches.count; i++) {
        uint32_t number = problem->branches.at[i];
        if (number && !add_edge(problem, strong->node.at[strong->dominator.at[number]],
                                strong->node.at[number], error))
            return false;
    }
    for (size_t i = 0; i < heap->weak_edges.count; i++) {
        const struct weak_edge *edge = &heap->weak_edges.at[i];
        if (counts(problem, edge->from, edge->to) &&
            !add_edge(problem, edge->from, edge->to, error))
            return false;
    }
    for (size_t i = 0; i < problem->weak_nodes.count; i++) {
        uint32_t node = problem->weak_nodes.at[i];
        struct edge_range edges = graph_edges(&heap->graph, node);
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
            if (counts(problem, node, *edge) && !add_edge(problem, node, *edge, error))
                return false;
    }
    problem->graph.root = bitset_rank(&problem->members, heap->graph.root);
    return graph_from_edges(&problem->graph, member_count, &problem->edges, error);
}

static bool append_solution(struct weak_problem *problem, struct error *error)
{
    struct dominators *all = problem->strong;
    const struct dominators *solved = &problem->solved;
    /* By rank: a weak member's node until it is appended, and then, as for branches, its number. */
    SCOPED_ARRAY u32_array known = {0};
    SCOPED_ARRAY bitset is_branch = {0};
    if (!array_resize(&known, solved->node.count, error) ||
        !bitset_init(&is_branch, solved->node.count, error))
        return false;
    for (size_t i = 0; i < problem->weak_nodes.count; i++)
        known.at[bitset_rank(&problem->members, problem->weak_nodes.at[i])] =
            problem->weak_nodes.at[i];
    for (size_t i = 0; i < problem->branches.count; i++) {
        uint32_t rank = bitset_rank(&problem->members, all->node.at[problem->branches.at[i]]);
        known.at[rank] = problem->branches.at[i];
        bitset_add(&is_branch, rank);
    }

    for (size_t i = 0; i < solved->node.count; i++) {
        uint32_t rank = solved->node.at[i];
        if (bitset_has(&is_branch, rank))
            continue;
        if (!array_push(&all->node, error, known.at[rank]) ||
            !array_push(&all->dominator, error, known.at[solved->node.at[solved->dominator.at[i]]]))
            return false;
        known.at[rank] = (uint32_t)all->node.count - 1;
    }
    return true;
}

bool add_weakly_reachable(const struct heap *heap, struct work *work, struct dominators *dominators,
                          u8_array *strength, struct error *error)
{
    progress_begin(&work->progress, "following weak references", 0);
    if (!array_resize(strength, graph_node_count(&heap->graph), error))
        return false;
    SCOPED(weak_problem_free)
    struct weak_problem problem = {.heap = heap, .strong = dominators, .strength = strength->at};
    parallel_slices(work->threads, dominators->node.count, mark_strong, &problem);
    for (enum strength tier = SOFT; tier > UNREACHABLE; tier--)
        if (!label_tier(&problem, tier, error))
            return false;
    if (!problem.weak_nodes.count)
        return true;

    struct work unwatched = {.threads = work->threads};
    if (!choose_members(&problem, work->threads, error) || !build_graph(&problem, error))
        return false;
    array_free(&problem.edges);
    return dominators_find(&problem.graph, &unwatched, &problem.solved, error) &&
           append_solution(&problem, error);
}
