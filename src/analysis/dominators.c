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
 * Climbing there one step at a time is what makes Semi-NCA quadratic on lists and ladders, so long
 * climbs use skew-binary jump pointers (Myers). */
#include "analysis/dominators.h"

#include "analysis/joins.h"
#include "base/map.h"
#include "base/radix_sort.h"
#include "base/range_min.h"

#define PROGRESS_STEP (1U << 20)
#define NOTES_AT_ONCE 64
#define POPULATE_STEPS 64
#define LAST_STEPS 4 /* are left to the search, whose stack has shrunk by then */
#define SHORT_CLIMB 4

/* For prefetching. */
#define LOOK_AHEAD 6
#define NARROW 8     /* edges of one node */
#define NEARBY 1024U /* nodes, which are then likely to be in the cache */
#define LONG_AGO 256 /* nodes visited since an edge was put on the stack */

/* Joins are counted from 1 in preorder. The later phases reuse the earlier ones' fields. */
struct join {
    uint32_t number;
    union {
        uint32_t owner;    /* the nearest join above it; in the end, at or above its dominator */
        uint32_t ancestor; /* while paths are compressed, and the owner is put aside */
    };
    union {
        uint32_t last_source; /* the number of the source of the edge found last, or 0 */
        uint32_t least_semi;  /* over the joins from this one up to, but without, `ancestor` */
        uint32_t depth;
    };
    union {
        uint32_t last_owner; /* that source's owner */
        uint32_t semi;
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
    u32_array join_by_rank; /* 0 until it is visited; after the search, each join's owner */
    ARRAY(struct pending) stack;
    ARRAY(struct join) joins;
    struct pending notes[NOTES_AT_ONCE]; /* whose targets are joins, not nodes */
    size_t note_count;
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

HOT_INLINE void prefetch_around(uintptr_t address, unsigned lines_before, unsigned lines_after)
{
    for (unsigned line = 0; line <= lines_before + lines_after; line++)
        __builtin_prefetch((const void *)(address + 64 * ((uintptr_t)line - lines_before)));
}

/* NULL if the node is no join. */
HOT_INLINE uint32_t *join_slot(const struct solver *solver, uint32_t node)
{
    struct bitset_word word = solver->is_join.at[node / 32];
    return word.bits >> (node % 32) & 1
               ? &solver->join_by_rank.at[bitset_word_rank(word, node % 32)]
               : NULL;
}

/* The newest edge stays in its join, and becomes a link only when one from another owner comes. */
static bool flush_notes(struct solver *solver, struct error *error)
{
    struct join *joins = solver->joins.at;
    size_t count = solver->note_count;
    if (!array_reserve(&solver->links, solver->links.count + NOTES_AT_ONCE, error))
        return false;
    uint64_t *link = solver->links.at + solver->links.count;
    for (size_t i = 0; i < count; i++) {
        struct pending note = solver->notes[i];
        struct join *join = &joins[note.target];
        if (join->last_owner > note.target && join->last_owner != note.owner)
            *link++ = pair_key(note.target, join->last_owner);
        join->last_source = note.source;
        join->last_owner = note.owner;
    }
    solver->links.count = (size_t)(link - solver->links.at);
    solver->note_count = 0;
    return true;
}

/* Edges to visited joins are dealt with in batches, by when the joins are in the cache. */
HOT_INLINE bool note_edge(struct solver *solver, struct pending note, struct error *error)
{
    __builtin_prefetch(&solver->joins.at[note.target].last_owner);
    solver->notes[solver->note_count++] = note;
    return LIKELY(solver->note_count < NOTES_AT_ONCE) || flush_notes(solver, error);
}

/* The search would wait for each far target's mark and edges in turn. Asking for them all at once
 * makes that two waits a node. */
static void fetch_far_targets(const struct solver *solver, struct edge_range edges)
{
    const struct graph *graph = solver->graph;
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
        graph_prefetch(graph, *edge);
        __builtin_prefetch(&solver->is_join.at[*edge / 32]);
    }
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
        __builtin_prefetch(join_slot(solver, *edge));
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
        __builtin_prefetch(graph_edges(graph, *edge).begin);
}

/* The next elements of a big array are known long before their turn. What an element holds was
 * mostly allocated along with it, so the nodes around it are fetched too. */
static void fetch_coming_elements(const struct solver *solver)
{
    const struct graph *graph = solver->graph;
    const struct pending *top = solver->stack.at + solver->stack.count;
    uintptr_t edges = (uintptr_t)graph_edges(graph, top[-LOOK_AHEAD].target).begin;
    __builtin_prefetch(&solver->is_join.at[top[-2 * LOOK_AHEAD].target / 32]);
    __builtin_prefetch(join_slot(solver, top[-LOOK_AHEAD].target));
    graph_prefetch(graph, top[-2 * LOOK_AHEAD].target);
    prefetch_around(edges, 4, 1);
}

HOT_INLINE bool is_near(uint32_t node, uint32_t other)
{
    return node - other + NEARBY <= 2 * NEARBY;
}

/* Follows first unvisited targets for as long as there are any, from the edge's target, which is
 * unvisited. Other unvisited targets go on the stack. */
HOT_INLINE bool descend(struct solver *solver, struct pending edge, uint32_t *slot, uint32_t *count,
                        struct error *error)
{
    for (uint32_t previous = edge.target; edge.target != NONE;) {
        uint32_t node = edge.target;
        uint32_t number = (*count)++;
        uint32_t owner = edge.owner;
        if (slot) {
            owner = *slot = (uint32_t)solver->joins.count++;
            solver->joins.at[owner] =
                (struct join){.number = number, .owner = edge.owner, .last_source = edge.source};
        }
        solver->nodes[number] = node;
        solver->parents[number] = edge.source;
        if (UNLIKELY(number % PROGRESS_STEP == 0)) {
            solver->progress->done = number;
            array_discard(&solver->stack, solver->stack.count, solver->stack.capacity);
        }

        struct edge_range edges = graph_edges(solver->graph, node);
        size_t degree = (size_t)(edges.end - edges.begin);
        if (!array_reserve(&solver->stack, solver->stack.count + degree, error))
            return false;
        if (UNLIKELY(!is_near(node, previous)) && degree <= NARROW)
            fetch_far_targets(solver, edges);
        previous = node;
        edge = (struct pending){NONE, number, owner};
        while (edges.end > edges.begin) {
            uint32_t target = *--edges.end;
            uint32_t *target_slot = join_slot(solver, target);
            if (target_slot && *target_slot) {
                if (!note_edge(solver, (struct pending){*target_slot, number, owner}, error))
                    return false;
                continue;
            }
            if (edge.target != NONE)
                solver->stack.at[solver->stack.count++] = edge;
            edge.target = target;
            slot = target_slot;
        }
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
        if (count - edge.source > LONG_AGO && solver->stack.count >= (size_t)2 * LOOK_AHEAD)
            fetch_coming_elements(solver);
        uint32_t *slot = join_slot(solver, edge.target);
        if (slot && *slot
                ? !note_edge(solver, (struct pending){*slot, edge.source, edge.owner}, error)
                : !descend(solver, edge, slot, &count, error))
            return false;
    }
    solver->count = count;
    return flush_notes(solver, error);
}

/* The arrays that the search fills from front to back, and how many bytes of each. */
struct search_job {
    struct solver *solver;
    struct array arrays[4];
    size_t sizes[4];
};

/* The search is serial, so a second thread runs ahead of it and takes its page faults. */
static bool search_or_populate(void *context, unsigned worker, size_t task, struct error *error)
{
    (void)worker;
    const struct search_job *job = context;
    if (task == 0)
        return search(job->solver, error);
    for (size_t step = 0; step < POPULATE_STEPS - LAST_STEPS; step++)
        for (size_t i = 0; i < COUNT_OF(job->arrays); i++)
            array_populate(&job->arrays[i], job->sizes[i] * step / POPULATE_STEPS,
                           job->sizes[i] * (step + 1) / POPULATE_STEPS);
    return true;
}

/* Lowers `least` to the least semidominator among `from` and the joins above it that come after
 * `limit`. Halves the path as it goes. */
HOT_INLINE uint32_t least_semi_above(struct join *joins, uint32_t from, uint32_t limit,
                                     uint32_t least, uint64_t *steps)
{
    for (; from > limit; ++*steps) {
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

/* Fetches the start of one path that will be needed, and the second step of a sooner one. */
HOT_INLINE void fetch_paths(const struct join *joins, uint32_t later, uint32_t sooner)
{
    __builtin_prefetch(&joins[later].ancestor);
    __builtin_prefetch(&joins[joins[sooner].ancestor].ancestor);
}

/* Each of the next two returns its steps. */
static uint64_t find_semidominators(struct solver *solver)
{
    uint64_t steps = 0;
    struct join *joins = solver->joins.at;
    uint32_t *owners = solver->join_by_rank.at; /* from join 1 */
    for (size_t w = 1; w < solver->joins.count; w++)
        owners[w - 1] = joins[w].owner;
    const uint64_t *links = solver->links.at;
    size_t links_left = solver->links.count;
    for (uint32_t w = (uint32_t)solver->joins.count - 1; w > 1; w--) {
        struct join *join = &joins[w];
        if (w > 2 * LOOK_AHEAD && join->last_owner > w + NEARBY)
            fetch_paths(joins, join[-2 * LOOK_AHEAD].last_owner, join[-LOOK_AHEAD].last_owner);
        uint32_t semi = least_semi_above(joins, join->last_owner, w, join->last_source, &steps);
        if (semi > join->number)
            semi = range_min_get(&solver->least_parent, (size_t)join->number + 1, (size_t)semi + 1);
        for (; links_left && links[links_left - 1] >> 32 == w; links_left--) {
            const uint64_t *link = &links[links_left - 1];
            if (links_left > (size_t)2 * LOOK_AHEAD)
                fetch_paths(joins, (uint32_t)link[-2 * LOOK_AHEAD], (uint32_t)link[-LOOK_AHEAD]);
            semi = least_semi_above(joins, (uint32_t)*link, w, semi, &steps);
        }
        join->least_semi = join->semi = MIN(semi, solver->parents[join->number]);
    }
    return steps;
}

/* Gives jump pointers to the joins from `first` up to `end`, whose owners are final. */
static void add_jumps(struct join *joins, uint32_t first, uint32_t end)
{
    for (struct join *join = joins + first; join < joins + end; join++) {
        const struct join *owner = &joins[join->owner];
        const struct join *far = &joins[owner->jump];
        bool equal_spans = owner->depth - far->depth == far->depth - joins[far->jump].depth;
        join->jump = equal_spans ? far->jump : join->owner;
        join->depth = owner->depth + 1;
    }
}

static uint64_t find_immediate_dominators(struct solver *solver)
{
    uint64_t steps = 0;
    struct join *joins = solver->joins.at;
    uint32_t *dominators = solver->parents;
    joins[1] = (struct join){.owner = 1, .jump = 1};
    /* Most heaps have no long climbs, so jump pointers are made only when one comes. */
    uint32_t without_jumps = 2;
    for (uint32_t w = 2, count = (uint32_t)solver->joins.count; w < count; w++) {
        struct join *join = &joins[w];
        uint32_t dominator = join->semi;
        uint32_t above = join->owner = solver->join_by_rank.at[w - 1];
        if (joins[above].number > dominator) {
            for (unsigned climbed = 0; joins[joins[above].owner].number > dominator;
                 climbed++, steps++) {
                if (climbed == SHORT_CLIMB) {
                    add_jumps(joins, without_jumps, w);
                    without_jumps = w;
                }
                bool jumps = above < without_jumps && joins[joins[above].jump].number > dominator;
                above = jumps ? joins[above].jump : joins[above].owner;
            }
            dominator = MIN(dominator, dominators[joins[above].number]);
            join->owner = joins[above].owner;
        }
        dominators[join->number] = dominator;
    }
    return steps;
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
    struct search_job job = {
        &solver,
        {result->node.raw, result->dominator.raw, solver.join_by_rank.raw, solver.joins.raw},
        {node_count * sizeof(uint32_t), node_count * sizeof(uint32_t),
         join_count * sizeof(uint32_t), join_count * sizeof(struct join)}};
    if (!parallel_for(work->threads, MIN(work->threads, 2), search_or_populate, &job, error))
        return false;
    result->node.count = result->dominator.count = solver.count;
    array_free(&solver.stack);
    array_free(&solver.is_join);

    progress_begin(&work->progress, "finding dominators", 0);
    graph_evict(graph);
    radix_sort_by_high_half(&solver.links, (uint32_t)solver.joins.count);
    if (!range_min_build(&solver.least_parent, solver.parents, solver.count, error))
        return false;
    result->steps = find_semidominators(&solver);
    result->steps += find_immediate_dominators(&solver);
    return true;
}

void dominators_free(struct dominators *dominators)
{
    array_free(&dominators->node);
    array_free(&dominators->dominator);
}
