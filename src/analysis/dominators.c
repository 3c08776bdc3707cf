/* Semi-NCA (Georgiadis), run on the joins alone.
 *
 * Most objects have one incoming edge. Such a node is met once by the depth-first search, so it
 * needs no visited mark, and its parent is its dominator. Only joins need more, and in a typical
 * heap they are few enough to stay in the cache. Every other node is private to its owner, the
 * nearest join above it.
 *
 * Nodes are numbered in preorder. The semidominator of a join w is the least of:
 *
 *   - for each edge v -> w, the semidominators of the joins above v that come after w. These are
 *     found by path compression, from v's owner. Edges from one owner count once.
 *   - for each such edge, the nearest common ancestor of v and w. The edge found last has the
 *     highest, and that ancestor is the least parent among the numbers from w + 1 to v.
 *
 * Its dominator is then the nearest dominator of its parent that is not after its semidominator.
 * Climbing there one step at a time is what makes Semi-NCA quadratic on lists and ladders, so each
 * join also keeps a skew-binary jump pointer (Myers). */
#include "analysis/dominators.h"

#include "analysis/joins.h"
#include "base/map.h"
#include "base/radix_sort.h"
#include "base/range_min.h"

#define PROGRESS_STEP (1U << 20)

/* Joins are counted from 1 in preorder. The later phases reuse the earlier ones' fields. */
struct join {
    uint32_t number;
    uint32_t owner; /* the nearest join above it; in the end, at or above its dominator */
    union {
        uint32_t last_source; /* the number of the source of the edge found last, or 0 */
        uint32_t least_semi;  /* over the joins from this one up to, but without, `ancestor` */
        uint32_t depth;
    };
    union {
        uint32_t last_owner; /* that source's owner */
        uint32_t semi;
    };
    union {
        uint32_t ancestor;
        uint32_t jump;
    };
};

/* An edge waiting to be followed. */
struct pending {
    uint32_t target;
    uint32_t source; /* a number */
    uint32_t owner;
};

struct solver {
    const struct graph *graph;
    struct progress *progress;
    uint32_t *nodes;
    uint32_t *parents; /* become the dominators */
    uint32_t count;

    bitset is_join;
    u32_array join_by_rank; /* 0 until it is visited */
    ARRAY(struct pending) stack;
    ARRAY(struct join) joins;
    u64_array links; /* pair_key(join, an owner that comes after it and has an edge to it) */
    struct range_min least_parent;
};

static void solver_free(struct solver *solver)
{
    array_free(&solver->is_join);
    array_free(&solver->join_by_rank);
    array_free(&solver->stack);
    array_free(&solver->joins);
    array_free(&solver->links);
    range_min_free(&solver->least_parent);
}

/* NULL if the node is no join. */
HOT_INLINE uint32_t *join_slot(const struct solver *solver, uint32_t node)
{
    struct bitset_word word = solver->is_join.at[node / 32];
    return word.bits >> (node % 32) & 1
               ? &solver->join_by_rank.at[bitset_word_rank(word, node % 32)]
               : NULL;
}

/* The newest edge stays in the join, and becomes a link only when one from another owner comes.
 * There is no branch, so that the misses of several edges can overlap. */
HOT_INLINE void note_edge(struct solver *solver, uint32_t target, uint32_t source, uint32_t owner)
{
    struct join *join = &solver->joins.at[target];
    solver->links.at[solver->links.count] = pair_key(target, join->last_owner);
    solver->links.count += (join->last_owner > target) & (join->last_owner != owner);
    join->last_source = source;
    join->last_owner = owner;
}

HOT_INLINE bool expand(struct solver *solver, uint32_t node, uint32_t number, uint32_t owner,
                       struct error *error)
{
    const struct graph *graph = solver->graph;
    struct edge_range edges = graph_edges(graph, node);
    size_t degree = (size_t)(edges.end - edges.begin);
    if (!array_reserve(&solver->stack, solver->stack.count + degree, error) ||
        !array_reserve(&solver->links, solver->links.count + degree, error))
        return false;
    while (edges.end > edges.begin) {
        uint32_t target = *--edges.end;
        __builtin_prefetch(&graph->first_edge.low.at[target]);
        const uint32_t *slot = join_slot(solver, target);
        if (slot && *slot)
            note_edge(solver, *slot, number, owner);
        else
            solver->stack.at[solver->stack.count++] = (struct pending){target, number, owner};
    }
    return true;
}

static bool search(struct solver *solver, struct error *error)
{
    if (!array_push(&solver->stack, error, (struct pending){solver->graph->root, 0, 0}))
        return false;
    uint32_t count = 0;
    while (solver->stack.count) {
        struct pending edge = solver->stack.at[--solver->stack.count];
        uint32_t *slot = join_slot(solver, edge.target);
        if (slot && *slot) {
            if (!array_reserve(&solver->links, solver->links.count + 1, error))
                return false;
            note_edge(solver, *slot, edge.source, edge.owner);
            continue;
        }
        uint32_t owner = edge.owner;
        if (slot) {
            owner = *slot = (uint32_t)solver->joins.count++;
            solver->joins.at[owner] = (struct join){.number = count,
                                                    .owner = edge.owner,
                                                    .last_source = edge.source,
                                                    .ancestor = edge.owner};
        }
        solver->nodes[count] = edge.target;
        solver->parents[count] = edge.source;
        if (!expand(solver, edge.target, count, owner, error))
            return false;
        if (UNLIKELY(++count % PROGRESS_STEP == 0))
            progress_advance(solver->progress, PROGRESS_STEP);
    }
    solver->count = count;
    return true;
}

/* The least semidominator among `from` and the joins above it that come after `limit`. Halves the
 * path as it goes. */
HOT_INLINE uint32_t least_semi_above(struct join *joins, uint32_t from, uint32_t limit)
{
    uint32_t least = NONE;
    while (from > limit) {
        struct join *join = &joins[from];
        if (join->ancestor > limit) {
            const struct join *ancestor = &joins[join->ancestor];
            join->least_semi = MIN(join->least_semi, ancestor->least_semi);
            join->ancestor = ancestor->ancestor;
        }
        least = MIN(least, join->least_semi);
        from = join->ancestor;
    }
    return least;
}

static void find_semidominators(struct solver *solver)
{
    struct join *joins = solver->joins.at;
    const uint64_t *links = solver->links.at;
    size_t links_left = solver->links.count;
    for (uint32_t w = (uint32_t)solver->joins.count - 1; w > 1; w--) {
        struct join *join = &joins[w];
        uint32_t semi = MIN(join->last_source, least_semi_above(joins, join->last_owner, w));
        if (semi > join->number)
            semi = range_min_get(&solver->least_parent, (size_t)join->number + 1, (size_t)semi + 1);
        for (; links_left && links[links_left - 1] >> 32 == w; links_left--)
            semi = MIN(semi, least_semi_above(joins, (uint32_t)links[links_left - 1], w));
        join->least_semi = join->semi = MIN(semi, solver->parents[join->number]);
    }
}

static void find_immediate_dominators(struct solver *solver)
{
    struct join *joins = solver->joins.at;
    joins[1] = (struct join){.owner = 1, .jump = 1};
    for (uint32_t w = 2; w < solver->joins.count; w++) {
        struct join *join = &joins[w];
        uint32_t dominator = join->semi;
        const struct join *above = &joins[join->owner];
        if (above->number > dominator) {
            while (joins[above->owner].number > dominator)
                above = &joins[joins[above->jump].number > dominator ? above->jump : above->owner];
            dominator = MIN(dominator, solver->parents[above->number]);
            join->owner = above->owner;
        }
        solver->parents[join->number] = dominator;

        const struct join *owner = &joins[join->owner];
        const struct join *far = &joins[owner->jump];
        bool equal_spans = owner->depth - far->depth == far->depth - joins[far->jump].depth;
        join->jump = equal_spans ? far->jump : join->owner;
        join->depth = owner->depth + 1;
    }
}

bool dominators_find(const struct graph *graph, struct work *work, struct dominators *result,
                     struct error *error)
{
    SCOPED(solver_free) struct solver solver = {.graph = graph, .progress = &work->progress};
    uint32_t node_count = graph_node_count(graph);
    progress_begin(&work->progress, "finding shared objects", 0);
    if (!find_joins(graph, work->threads, &solver.is_join, error))
        return false;
    size_t join_count = bitset_count(&solver.is_join);
    if (!array_resize(&solver.join_by_rank, join_count, error) ||
        !array_reserve(&solver.joins, join_count + 1, error) ||
        !array_reserve(&result->node, node_count, error) ||
        !array_reserve(&result->dominator, node_count, error))
        return false;
    solver.joins.count = 1;
    solver.nodes = result->node.at;
    solver.parents = result->dominator.at;

    progress_begin(&work->progress, "walking the graph", node_count);
    if (!search(&solver, error))
        return false;
    result->node.count = result->dominator.count = solver.count;
    array_free(&solver.stack);
    array_free(&solver.join_by_rank);

    progress_begin(&work->progress, "finding dominators", 0);
    if (!radix_sort_by_high_half(&solver.links, (uint32_t)solver.joins.count, error) ||
        !range_min_build(&solver.least_parent, solver.parents, solver.count, error))
        return false;
    find_semidominators(&solver);
    find_immediate_dominators(&solver);
    return true;
}

void dominators_free(struct dominators *dominators)
{
    array_free(&dominators->node);
    array_free(&dominators->dominator);
}
