/* Semi-NCA (Georgiadis), run on the joins alone.
 *
 * Most objects have one incoming edge. Such a node is met once by the depth-first search, and its
 * parent is its dominator. Only joins need more, and in a typical heap they are a tenth of all.
 * Every other node is private to its owner, the nearest join above it.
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
#include "analysis/dominators/semi_nca.h"

#include "analysis/dominators/twigs.h"
#include "base/map.h"
#include "base/radix_sort.h"
#include "base/range_min.h"

#define PROGRESS_STEP (1U << 20)
#define POPULATE_STEPS 64
#define LAST_STEPS 4 /* are left to the search, whose stack has shrunk by then */
#define SHORT_CLIMB 4

/* For prefetching. A function that does nothing else is inlined, or GCC would drop its calls. */
#define LOOK_AHEAD 3
#define SCOUT_STEPS 8U
#define SCOUT_STRIDE 4U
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

void solver_free(struct solver *solver)
{
    dominators_free(&solver->found);
    array_free(&solver->stack);
    array_free(&solver->joins);
    array_free(&solver->owners);
    array_free(&solver->links);
}

HOT_INLINE void prefetch_around(uintptr_t address, unsigned lines_before, unsigned lines_after)
{
    for (unsigned line = 0; line <= lines_before + lines_after; line++)
        __builtin_prefetch((const void *)(address + 64 * ((uintptr_t)line - lines_before)));
}

HOT_INLINE bool was_visited(const struct search_marks *marks, uint32_t node)
{
    return bit_get(marks->is_visited.at, node);
}

/* From nodes to joins, in passes whose cache misses overlap. */
static void find_noted_joins(struct solver *solver)
{
    const struct search_marks *marks = solver->marks;
    struct pending *end = solver->notes + solver->note_count;
    for (struct pending *note = solver->notes; note < end; note++) {
        note->target = bitset_rank(&marks->is_join, note->target);
        __builtin_prefetch(&marks->join_by_rank.at[note->target]);
    }
    for (struct pending *note = solver->notes; note < end; note++) {
        note->target = marks->join_by_rank.at[note->target];
        __builtin_prefetch(&solver->joins.at[note->target]);
    }
}

/* The newest edge stays in its join, and becomes a link only when one from another owner comes. */
static bool flush_notes(struct solver *solver, struct error *error)
{
    struct join *joins = solver->joins.at;
    size_t count = solver->note_count;
    if (!array_reserve(&solver->links, solver->links.count + NOTES_AT_ONCE, error))
        return false;
    find_noted_joins(solver);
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

/* The search does not depend on these edges, so it need not wait for their joins. */
HOT_INLINE bool note_edge(struct solver *solver, const struct search_marks *marks,
                          struct pending note, struct error *error)
{
    solver->notes[solver->note_count] = note;
    solver->note_count += note.target != marks->root;
    return LIKELY(solver->note_count < NOTES_AT_ONCE) || flush_notes(solver, error);
}

/* The search would wait for each far target's mark and edges in turn. Asking for them all at once
 * makes the waits overlap. */
HOT_INLINE void fetch_far_targets(const struct search_marks *marks, struct edge_range edges)
{
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
        __builtin_prefetch(&marks->is_visited.at[*edge / 64]);
        __builtin_prefetch(&marks->is_join.at[*edge / 32]);
    }
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
        graph_prefetch_edges(marks->graph, *edge);
}

HOT_INLINE bool is_near(uint32_t node, uint32_t other)
{
    return node - other + NEARBY <= 2 * NEARBY;
}

/* What a node holds was mostly allocated along with it, so the nodes around it are fetched too. */
HOT_INLINE void fetch_neighbourhood(const struct search_marks *marks, uint32_t node)
{
    __builtin_prefetch(&marks->is_join.at[node / 32]);
    prefetch_around(graph_prefetch_edges(marks->graph, node), 4, 3);
}

HOT_INLINE void fetch_mark(const struct search_marks *marks, uint32_t node)
{
    __builtin_prefetch(&marks->is_visited.at[node / 64]);
    graph_prefetch(marks->graph, node);
}

HOT_INLINE void fetch_beyond(const struct search_marks *marks, uint32_t node, bool is_soon)
{
    if (was_visited(marks, node))
        return;
    struct edge_range edges = graph_edges(marks->graph, node);
    edges.end = edges.begin + MIN(edges.end - edges.begin, NARROW);
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
        if (is_near(*edge, node))
            continue;
        if (!is_soon)
            fetch_mark(marks, *edge);
        else if (!was_visited(marks, *edge))
            fetch_neighbourhood(marks, *edge);
    }
}

/* The next elements of a big array are known long before their turn, and so in time is what they
 * refer to. Each step here reads what the one before has fetched. */
HOT_INLINE void fetch_coming_elements(const struct solver *solver, const struct search_marks *marks)
{
    const struct pending *top = solver->stack.at + solver->stack.count;
    fetch_mark(marks, top[-4 * LOOK_AHEAD].target);
    if (!was_visited(marks, top[-3 * LOOK_AHEAD].target))
        fetch_neighbourhood(marks, top[-3 * LOOK_AHEAD].target);
    fetch_beyond(marks, top[-2 * LOOK_AHEAD].target, false);
    fetch_beyond(marks, top[-LOOK_AHEAD].target, true);
}

/* Called every so often, for the numbers from this one on. */
static bool make_room(struct solver *solver, uint32_t number, struct error *error)
{
    struct dominators *found = &solver->found;
    if (solver->progress)
        solver->progress->done = number;
    array_discard(&solver->stack, solver->stack.count, solver->stack.capacity);
    if (!array_reserve(&found->node, (size_t)number + 1, error) ||
        !array_reserve(&found->dominator, (size_t)number + 1, error))
        return false;
    solver->room =
        MIN(MIN(found->node.capacity, found->dominator.capacity), (size_t)number + PROGRESS_STEP);
    return true;
}

/* Gives the edge's target its number. It becomes an edge from that node, with no target yet. */
HOT_INLINE bool enter(struct solver *solver, const struct search_marks *marks, struct pending *edge,
                      uint32_t number, struct error *error)
{
    uint32_t owner = edge->owner;
    if (UNLIKELY(number >= solver->room) && !make_room(solver, number, error))
        return false;
    if (bitset_has(&marks->is_join, edge->target)) {
        owner = (uint32_t)solver->joins.count;
        marks->join_by_rank.at[bitset_rank(&marks->is_join, edge->target)] = owner;
        if (!array_push(
                &solver->joins, error,
                (struct join){.number = number, .owner = edge->owner, .last_source = edge->source}))
            return false;
    }
    solver->found.node.at[number] = edge->target;
    solver->found.dominator.at[number] = edge->source;
    *edge = (struct pending){NONE, number, owner};
    return true;
}

/* Follows first unvisited targets for as long as there are any, from the edge's target, which is
 * unvisited. Other unvisited targets go on the stack. */
HOT_INLINE bool descend(struct solver *solver, const struct search_marks *marks,
                        struct pending edge, uint32_t *count, struct error *error)
{
    for (uint32_t previous = edge.target; edge.target != NONE;) {
        uint32_t node = edge.target;
        struct edge_range edges = graph_edges(marks->graph, node);
        if (bitset_has(&marks->is_join, node))
            bit_set(marks->is_visited.at, node);
        if (!enter(solver, marks, &edge, (*count)++, error))
            return false;

        size_t degree = (size_t)(edges.end - edges.begin);
        if (!array_reserve(&solver->stack, solver->stack.count + degree, error))
            return false;
        if (UNLIKELY(!is_near(node, previous)) && degree <= NARROW)
            fetch_far_targets(marks, edges);
        previous = node;
        while (edges.end > edges.begin) {
            uint32_t target = *--edges.end;
            if (was_visited(marks, target)) {
                if (!note_edge(solver, marks, (struct pending){target, edge.source, edge.owner},
                               error))
                    return false;
                continue;
            }
            if (edge.target != NONE)
                solver->stack.at[solver->stack.count++] = edge;
            edge.target = target;
        }
    }
    return true;
}

/* The root is number 0 and join 1. */
static bool begin_search(struct solver *solver, struct error *error)
{
    if (!make_room(solver, 0, error) || !array_resize(&solver->joins, 2, error))
        return false;
    solver->found.node.at[0] = solver->marks->root;
    solver->joins.at[0] = solver->joins.at[1] = (struct join){0};
    solver->links.count = 0;
    return true;
}

static bool end_search(struct solver *solver, uint32_t count, struct error *error)
{
    solver->found.node.count = solver->found.dominator.count = count;
    return flush_notes(solver, error);
}

HOT_INLINE struct pending pop(struct solver *solver, const struct search_marks *marks,
                              uint32_t count)
{
    struct pending edge = solver->stack.at[--solver->stack.count];
    if (count - edge.source > LONG_AGO && solver->stack.count >= (size_t)4 * LOOK_AHEAD)
        fetch_coming_elements(solver, marks);
    return edge;
}

/* Returns the next number, or 0 if it fails. */
static uint32_t take_twigs(struct solver *solver, struct twigs *twigs, uint32_t count,
                           struct error *error)
{
    do {
        if (!twigs_walk(twigs, solver, &count, error))
            return 0;
        for (size_t i = 0; i < twigs->notes.count; i++)
            if (!note_edge(solver, solver->marks, twigs->notes.at[i], error))
                return 0;
    } while (twigs_are_likely(twigs, solver, count));
    return count;
}

static bool search_whole_graph(struct solver *solver, unsigned threads, struct error *error)
{
    SCOPED(twigs_free)
    struct twigs twigs = {threads, .next_try = solver->marks->takes_twigs ? 0 : UINT64_MAX};
    const struct search_marks marks = *solver->marks; /* which no store can then change */
    uint32_t count = 0;
    if (!begin_search(solver, error))
        return false;
    for (struct pending edge = {marks.root, 0, 1};; edge = pop(solver, &marks, count)) {
        if (count && was_visited(&marks, edge.target)
                ? !note_edge(solver, &marks, edge, error)
                : !descend(solver, &marks, edge, &count, error))
            return false;
        if (UNLIKELY(twigs_are_likely(&twigs, solver, count)) &&
            !(count = take_twigs(solver, &twigs, count, error)))
            return false;
        if (!solver->stack.count)
            return end_search(solver, count, error);
    }
}

/* Gives the edge the node's first target that is not settled, if any. The others go on the stack.
 */
HOT_INLINE bool follow_live_edges(struct solver *solver, const struct search_marks *marks,
                                  struct edge_range edges, struct pending *edge,
                                  struct error *error)
{
    const uint32_t *targets = marks->graph->targets.at;
    size_t begin = (size_t)(edges.begin - targets);
    for (size_t end = (size_t)(edges.end - targets); end > begin;) {
        size_t first = MAX(begin, (end - 1) / 64 * 64);
        uint64_t live =
            marks->is_live.at[first / 64] >> first % 64 & UINT64_MAX >> (64 - (end - first));
        for (; live; live ^= (uint64_t)1 << (63 - __builtin_clzll(live))) {
            if (edge->target != NONE && !array_push(&solver->stack, error, *edge))
                return false;
            edge->target = targets[first + 63 - (size_t)__builtin_clzll(live)];
            graph_prefetch_edges(marks->graph, edge->target);
        }
        end = first;
    }
    return true;
}

static bool search_regions(struct solver *solver, const u32_array *sources, struct error *error)
{
    const struct graph graph = *solver->marks->graph;
    struct search_marks marks = *solver->marks;
    marks.graph = &graph;
    uint32_t count = 1;
    if (!begin_search(solver, error))
        return false;
    for (size_t next = 0; solver->stack.count || next < sources->count;) {
        struct pending edge = solver->stack.count ? pop(solver, &marks, count)
                                                  : (struct pending){sources->at[next++], 0, 1};
        while (edge.target != NONE) {
            if (bitset_has(&marks.is_join, edge.target) &&
                marks.join_by_rank.at[bitset_rank(&marks.is_join, edge.target)]) {
                if (!note_edge(solver, &marks, edge, error))
                    return false;
                break;
            }
            struct edge_range edges = graph_edges(&graph, edge.target);
            if (!enter(solver, &marks, &edge, count++, error) ||
                !follow_live_edges(solver, &marks, edges, &edge, error))
                return false;
        }
    }
    return end_search(solver, count, error);
}

/* The arrays that the search fills from front to back, and how many bytes of each. */
struct search_job {
    struct solver *solver;
    unsigned threads;
    struct array arrays[4];
    size_t sizes[4];
};

/* The search is mostly serial, so a second thread runs ahead of it and takes its page faults. */
static bool search_or_populate(void *context, unsigned worker, size_t task, struct error *error)
{
    (void)worker;
    const struct search_job *job = context;
    if (task == 0)
        return search_whole_graph(job->solver, job->threads, error);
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

/* Runs up paths that will soon be needed, a step each time that the last step has been fetched. */
struct scouts {
    uint32_t at[SCOUT_STEPS * SCOUT_STRIDE];
    unsigned turn;
};

#define SCOUTS_AHEAD (SCOUT_STEPS * SCOUT_STRIDE)

HOT_INLINE void send_scout(struct scouts *scouts, const struct join *joins, uint32_t from,
                           uint32_t limit, bool goes_far)
{
    unsigned turn = scouts->turn++;
    __builtin_prefetch(&joins[scouts->at[turn % SCOUTS_AHEAD] = from]);
    for (unsigned step = 1; step < SCOUT_STEPS; step++) {
        uint32_t *at = &scouts->at[(turn - step * SCOUT_STRIDE) % SCOUTS_AHEAD];
        if (!goes_far && step > 1)
            break;
        uint32_t next = joins[*at].ancestor;
        __builtin_prefetch(&joins[ *at = next > limit ? next : 0]);
    }
}

/* Each of the next two returns its steps. */
static uint64_t find_semidominators(struct solver *solver, const struct range_min *least_parent)
{
    uint64_t steps = 0;
    struct join *joins = solver->joins.at;
    uint32_t *owners = solver->owners.at;
    for (size_t w = 1; w < solver->joins.count; w++)
        owners[w - 1] = joins[w].owner;
    const uint64_t *links = solver->links.at;
    size_t links_left = solver->links.count;
    struct scouts for_joins = {0};
    struct scouts for_links = {0};
    for (uint32_t w = (uint32_t)solver->joins.count - 1; w > 1; w--) {
        struct join *join = &joins[w];
        /* Only where paths have been long so far do the later steps repay their cost. */
        bool goes_far = steps > 2 * (solver->links.count - links_left + solver->joins.count - w);
        const struct join *coming = &joins[w - MIN(w, SCOUTS_AHEAD)];
        if (coming->last_owner > w + NEARBY)
            send_scout(&for_joins, joins, coming->last_owner, w, goes_far);
        range_min_prefetch(least_parent, coming->number, coming->last_source);
        uint32_t semi = least_semi_above(joins, join->last_owner, w, join->last_source, &steps);
        if (semi > join->number)
            semi = range_min_get(least_parent, (size_t)join->number + 1, (size_t)semi + 1);
        for (; links_left && links[links_left - 1] >> 32 == w; links_left--) {
            const uint64_t *link = &links[links_left - 1];
            if (links_left > SCOUTS_AHEAD)
                send_scout(&for_links, joins, (uint32_t) * (link - SCOUTS_AHEAD), w, goes_far);
            semi = least_semi_above(joins, (uint32_t)*link, w, semi, &steps);
        }
        join->least_semi = join->semi = MIN(semi, solver->found.dominator.at[join->number]);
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
    uint32_t *dominators = solver->found.dominator.at;
    joins[1] = (struct join){.owner = 1, .jump = 1};
    /* Most heaps have no long climbs, so jump pointers are made only when one comes. */
    uint32_t without_jumps = 2;
    for (uint32_t w = 2, count = (uint32_t)solver->joins.count; w < count; w++) {
        struct join *join = &joins[w];
        uint32_t dominator = join->semi;
        uint32_t above = join->owner = solver->owners.at[w - 1];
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

static bool solve_searched(struct solver *solver, unsigned threads, struct error *error)
{
    struct dominators *found = &solver->found;
    SCOPED(range_min_free) struct range_min least_parent = {0};
    radix_sort_on_threads(&solver->links, (uint32_t)solver->joins.count, threads);
    if (!array_resize(&solver->owners, solver->joins.count - 1, error) ||
        !range_min_build(&least_parent, found->dominator.at, found->dominator.count, error))
        return false;
    found->steps = find_semidominators(solver, &least_parent);
    found->steps += find_immediate_dominators(solver);
    return true;
}

bool solve_from(struct solver *solver, const u32_array *sources, struct error *error)
{
    return search_regions(solver, sources, error) && solve_searched(solver, 1, error);
}

bool solve_whole_graph(struct solver *solver, struct work *work, struct error *error)
{
    struct search_marks *marks = solver->marks;
    struct dominators *found = &solver->found;
    uint32_t node_count = graph_node_count(marks->graph);
    size_t join_count = marks->join_by_rank.count;
    if (!array_reserve(&solver->joins, join_count + 1, error) ||
        !array_reserve(&found->node, node_count, error) ||
        !array_reserve(&found->dominator, node_count, error))
        return false;

    progress_begin(&work->progress, "walking the graph", node_count);
    solver->progress = &work->progress;
    struct search_job job = {
        solver,
        work->threads,
        {found->node.raw, found->dominator.raw, marks->join_by_rank.raw, solver->joins.raw},
        {node_count * sizeof(uint32_t), node_count * sizeof(uint32_t),
         join_count * sizeof(uint32_t), join_count * sizeof(struct join)}};
    if (!parallel_for(work->threads, MIN(work->threads, 2), search_or_populate, &job, error))
        return false;
    array_free(&solver->stack);
    array_free(&marks->is_join);
    array_free(&marks->is_visited);
    array_move(&solver->owners, &marks->join_by_rank);

    progress_begin(&work->progress, "finding dominators", 0);
    graph_evict(marks->graph);
    return solve_searched(solver, work->threads, error);
}
