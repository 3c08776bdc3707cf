#include "analysis/dominators/twigs.h"

#define MOST_NODES ((size_t)1 << 15) /* for a task, which has FEWEST_TWIGS edges */
#define MOST_TASKS 512
#define LONGEST_PAUSE ((uint64_t)1 << 16)
#define RECENT_JOINS 256
#define LOOK_AHEAD 8

/* An edge from a task's own numbers, in which 0 is the node that the twigs hang from. */
struct twig_edge {
    uint32_t target;
    uint32_t source;
};

struct twig_walker {
    struct twig_edge entered[MOST_NODES]; /* the edge to each number from 1 */
    struct twig_edge stack[MOST_NODES];
    struct twig_edge notes[MOST_NODES];
    size_t count;
    size_t note_count;
};

struct attempt {
    struct twigs *twigs;
    struct solver *solver;
    const struct pending *top;
    size_t edge_count;
    struct turns turns;
    atomic_bool has_stopped;
    atomic_size_t wasted; /* nodes */

    /* These change in turn. */
    size_t taken;
    uint32_t count;
};

/* Changes the walker's counts only if it is a twig, and there is room for it. */
HOT_INLINE bool walk_twig(struct attempt *attempt, const struct search_marks *marks,
                          struct twig_walker *walker, uint32_t first)
{
    size_t count = walker->count;
    size_t notes = walker->note_count;
    size_t depth = 0;
    for (struct twig_edge edge = {first, 0};; edge = walker->stack[--depth]) {
        while (edge.target != NONE) {
            struct edge_range edges = graph_edges(marks->graph, edge.target);
            if (bitset_has(&marks->is_join, edge.target) ||
                MAX(count + depth, notes) + (size_t)(edges.end - edges.begin) >= MOST_NODES) {
                attempt->wasted += count - walker->count;
                return false;
            }
            walker->entered[count++] = edge;
            edge = (struct twig_edge){NONE, (uint32_t)count};
            while (edges.end > edges.begin) {
                uint32_t target = *--edges.end;
                if (bit_get(marks->is_visited.at, target)) {
                    walker->notes[notes++] = (struct twig_edge){target, edge.source};
                    continue;
                }
                if (edge.target != NONE)
                    walker->stack[depth++] = edge;
                edge.target = target;
            }
        }
        if (!depth)
            break;
    }
    walker->count = count;
    walker->note_count = notes;
    return true;
}

/* Returns how many of the edges below `top` it took. */
static size_t walk_twigs(struct attempt *attempt, struct twig_walker *walker,
                         const struct pending *top, size_t count)
{
    const struct graph graph = *attempt->solver->marks->graph; /* which no store can then change */
    struct search_marks marks = *attempt->solver->marks;
    marks.graph = &graph;
    walker->count = walker->note_count = 0;
    size_t taken = 0;
    for (; taken < count && walker->note_count < MOST_NODES; taken++) {
        const struct pending *edge = top - 1 - taken;
        if (taken + (size_t)2 * LOOK_AHEAD < count) {
            graph_prefetch(&graph, (edge - (ptrdiff_t)2 * LOOK_AHEAD)->target);
            graph_prefetch_edges(&graph, edge[-LOOK_AHEAD].target);
        }
        if (bit_get(marks.is_visited.at, edge->target))
            walker->notes[walker->note_count++] = (struct twig_edge){edge->target, 0};
        else if (!walk_twig(attempt, &marks, walker, edge->target))
            break;
    }
    return taken;
}

/* All have one owner, and then only the last edge to a join matters. Most of the others go. */
static void thin_notes(struct twig_walker *walker)
{
    uint32_t recent[RECENT_JOINS] = {0}; /* places among those kept */
    size_t kept = 0;
    for (size_t i = 0; i < walker->note_count; i++) {
        struct twig_edge note = walker->notes[i];
        uint32_t *place = &recent[hash_number(note.target) % RECENT_JOINS];
        if (!kept || walker->notes[*place].target != note.target)
            *place = (uint32_t)kept++;
        walker->notes[*place] = note;
    }
    walker->note_count = kept;
}

HOT_INLINE uint32_t number_of(uint32_t own, uint32_t first, uint32_t hung_from)
{
    return own ? first + own - 1 : hung_from;
}

static bool run_task(void *context, unsigned worker, size_t task, struct error *error)
{
    struct attempt *attempt = context;
    struct twigs *twigs = attempt->twigs;
    struct twig_walker *walker = &twigs->walkers.at[worker];
    struct pending shared = attempt->top[-1];
    size_t begin = task * FEWEST_TWIGS;
    size_t length = MIN(FEWEST_TWIGS, attempt->edge_count - begin);
    size_t taken =
        walk_twigs(attempt, walker, attempt->top - begin, attempt->has_stopped ? 0 : length);
    thin_notes(walker);

    turn_await(&attempt->turns, task);
    uint32_t first = attempt->count;
    bool follows_on = attempt->taken == begin;
    bool noted = true;
    if (follows_on) {
        attempt->taken += taken;
        attempt->count += (uint32_t)walker->count;
        attempt->has_stopped = taken < length;
    }
    for (size_t i = 0; follows_on && noted && i < walker->note_count; i++)
        noted =
            array_push(&twigs->notes, error,
                       (struct pending){walker->notes[i].target,
                                        number_of(walker->notes[i].source, first, shared.source),
                                        shared.owner});
    turn_pass(&attempt->turns);
    if (!follows_on) {
        attempt->wasted += walker->count;
        return true;
    }
    uint32_t *nodes = attempt->solver->found.node.at + first;
    uint32_t *parents = attempt->solver->found.dominator.at + first;
    for (size_t i = 0, count = walker->count; i < count; i++) {
        nodes[i] = walker->entered[i].target;
        parents[i] = number_of(walker->entered[i].source, first, shared.source);
    }
    return noted;
}

bool twigs_walk(struct twigs *twigs, struct solver *solver, uint32_t *count, struct error *error)
{
    /* The sources on the stack are ancestors of one another, so they ascend. */
    const struct pending *top = array_end(&solver->stack);
    size_t siblings =
        solver->stack.count - FIRST_ROW(solver->stack, struct pending, source, top[-1].source);
    struct attempt attempt = {twigs,      solver,
                              top,        MIN(siblings, (twigs->tasks + 1) * FEWEST_TWIGS),
                              FIRST_TURN, .count = *count};
    twigs->notes.count = 0;
    if (!array_resize(&twigs->walkers, twigs->threads, error))
        return false;
    array_use_sparsely(&twigs->walkers);
    if (!parallel_for(twigs->threads, (attempt.edge_count + FEWEST_TWIGS - 1) / FEWEST_TWIGS,
                      run_task, &attempt, error))
        return false;
    solver->stack.count -= attempt.taken;
    solver->found.in_twigs += attempt.count - *count;
    *count = attempt.count;
    bool took_all = attempt.taken == attempt.edge_count;
    twigs->tasks = took_all ? MIN(4 * twigs->tasks + 3, MOST_TASKS) : attempt.taken / FEWEST_TWIGS;
    twigs->pause = attempt.taken >= FEWEST_TWIGS ? 0 : MIN(2 * twigs->pause + 1, LONGEST_PAUSE);
    twigs->next_try = took_all ? 0 : *count + 1 + twigs->pause + attempt.wasted;
    return true;
}

void twigs_free(struct twigs *twigs)
{
    array_free(&twigs->walkers);
    array_free(&twigs->notes);
}
