/* A graph with few joins is solved whole. A tangled one is first cut into regions, which are then
 * solved on all cores. */
#include "analysis/dominators/dominators.h"

#include "analysis/dominators/regions.h"
#include "analysis/dominators/semi_nca.h"
#include "base/radix_sort.h"

/* With fewer joins than this, or than this fraction of the nodes, a second pass would not repay. */
#define FEWEST_TANGLED_JOINS 100000
#define TANGLED_DIVISOR 6

/* A task has the regions whose heads are among this many nodes. */
#define TASK_WORDS 512
#define COPIED_AT_ONCE ((size_t)1 << 21)

struct region_worker {
    struct solver solver;
    u32_array sources;
};

struct region_pass {
    const struct regions *regions;
    struct dominators *result;
    struct progress *progress;
    ARRAY(struct region_worker) workers;
    struct turns turns;
};

static void region_pass_free(struct region_pass *pass)
{
    for (size_t i = 0; i < pass->workers.count; i++) {
        solver_free(&pass->workers.at[i].solver);
        array_free(&pass->workers.at[i].sources);
    }
    array_free(&pass->workers);
}

static void search_marks_free(struct search_marks *marks)
{
    array_free(&marks->is_join);
    array_free(&marks->is_visited);
    array_free(&marks->is_live);
    array_free(&marks->join_by_rank);
}

static bool list_sources(const struct regions *regions, size_t task, u32_array *sources,
                         struct error *error)
{
    const u64_array *late = &regions->latecomers;
    size_t first_word = task * TASK_WORDS;
    size_t end_word = MIN(first_word + TASK_WORDS, regions->is_head.count);
    size_t next = first_with_high_half(late, 0, late->count, (uint32_t)(first_word * 64));
    sources->count = 0;
    for (size_t word = first_word; word < end_word; word++) {
        for (uint64_t bits = regions->is_head.at[word]; bits; bits &= bits - 1) {
            uint32_t head = (uint32_t)(word * 64) + (uint32_t)__builtin_ctzll(bits);
            if (!array_push(sources, error, head))
                return false;
            for (; next < late->count && late->at[next] >> 32 == head; next++)
                if (!array_push(sources, error, (uint32_t)late->at[next]))
                    return false;
        }
    }
    return true;
}

/* All but the root, which `result` has. A large part is given back as it goes. */
static void copy_part(const struct dominators *part, uint32_t offset,
                      const struct dominators *result)
{
    for (size_t begin = 1; begin < part->node.count; begin += COPIED_AT_ONCE) {
        size_t end = MIN(begin + COPIED_AT_ONCE, part->node.count);
        const uint32_t *from = part->dominator.at;
        uint32_t *to = result->dominator.at + offset;
        memcpy(result->node.at + offset + begin, part->node.at + begin, (end - begin) * sizeof *to);
        for (size_t number = begin; number < end; number++)
            to[number] = from[number] ? from[number] + offset : 0;
        array_discard(&part->node, 0, end);
        array_discard(&part->dominator, 0, end);
    }
}

static bool solve_some_regions(void *context, unsigned worker_number, size_t task,
                               struct error *error)
{
    struct region_pass *pass = context;
    struct region_worker *worker = &pass->workers.at[worker_number];
    struct dominators *result = pass->result;
    const struct dominators *part = &worker->solver.found;
    bool solved = list_sources(pass->regions, task, &worker->sources, error) &&
                  solve_from(&worker->solver, &worker->sources, error);

    turn_await(&pass->turns, task);
    uint32_t offset = (uint32_t)result->node.count - 1;
    result->node.count = result->dominator.count += solved ? part->node.count - 1 : 0;
    result->part_ends.at[task] = (uint32_t)result->node.count;
    result->steps += part->steps;
    result->largest_part = MAX(result->largest_part, (uint32_t)part->node.count);
    turn_pass(&pass->turns);
    if (solved)
        copy_part(part, offset, result);
    progress_advance(pass->progress, part->node.count);
    return solved;
}

/* One pass in order overlaps the cache misses that each search would wait for in turn. */
static void mark_live_edges(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    const struct search_marks *marks = context;
    const uint32_t *targets = marks->graph->targets.at;
    const uint64_t *is_settled = marks->is_visited.at;
    for (size_t first = begin; first < end; first += 64) {
        uint64_t settled = 0;
#pragma GCC unroll 8
        for (size_t edge = MIN(first + 64, end); edge-- > first;)
            settled = 2 * settled + bit_get(is_settled, targets[edge]);
        marks->is_live.at[first / 64] = ~settled;
    }
}

static bool solve_regions(struct search_marks *marks, const struct regions *regions,
                          struct work *work, struct dominators *result, struct error *error)
{
    uint32_t node_count = graph_node_count(marks->graph);
    SCOPED(region_pass_free)
    struct region_pass pass = {regions, result, &work->progress, .turns = FIRST_TURN};
    progress_begin(&work->progress, "finding dominators", node_count);
    size_t tasks = (regions->is_head.count + TASK_WORDS - 1) / TASK_WORDS;
    if (!array_resize(&marks->is_live, marks->graph->targets.count / 64 + 1, error) ||
        !array_resize(&pass.workers, work->threads, error) ||
        !array_resize(&result->part_ends, tasks, error) ||
        !array_reserve(&result->node, node_count, error) ||
        !array_reserve(&result->dominator, node_count, error))
        return false;
    parallel_slices(work->threads, marks->graph->targets.count, mark_live_edges, marks);
    result->node.at[0] = marks->graph->root;
    result->node.count = result->dominator.count = 1;
    for (unsigned i = 0; i < work->threads; i++)
        pass.workers.at[i].solver.marks = marks;
    return parallel_for(work->threads, tasks, solve_some_regions, &pass, error);
}

/* Takes over the settled nodes, of which there may be none but the root. */
static bool mark_settled(struct search_marks *marks, u64_array *is_settled, struct error *error)
{
    const struct graph *graph = marks->graph;
    for (size_t word = 0; is_settled->count && word < marks->is_join.count; word++)
        marks->is_join.at[word].bits &= ~(uint32_t)(is_settled->at[word / 2] >> word % 2 * 32);
    array_move(&marks->is_visited, is_settled);
    marks->is_join.at[graph->root / 32].bits &= ~(1U << graph->root % 32);
    if (!array_resize(&marks->is_visited, graph_node_count(graph) / 64 + 1, error))
        return false;
    bit_set(marks->is_visited.at, graph->root);
    return array_resize(&marks->join_by_rank, (size_t)bitset_count(&marks->is_join) + 1, error);
}

bool dominators_find_as(enum dominator_method method, const struct graph *graph, struct work *work,
                        struct dominators *result, struct error *error)
{
    SCOPED(search_marks_free)
    struct search_marks marks = {graph, graph->root, .takes_twigs = method != AS_A_WHOLE};
    SCOPED(regions_free) struct regions regions = {0};
    progress_begin(&work->progress, "finding shared objects", 0);
    if (!find_joins(graph, work->threads, &marks.is_join, error))
        return false;
    uint32_t joins = bitset_count(&marks.is_join);
    bool is_tangled = joins >= MAX(FEWEST_TANGLED_JOINS, graph_node_count(graph) / TANGLED_DIVISOR);
    if (((method == BY_REGIONS || (method == AS_SUITS && is_tangled)) &&
         !find_regions(graph, &marks.is_join, joins, work, &regions, error)) ||
        !mark_settled(&marks, &regions.is_settled, error))
        return false;
    if (regions.is_head.count)
        return solve_regions(&marks, &regions, work, result, error);

    SCOPED(solver_free) struct solver solver = {.marks = &marks};
    if (!solve_whole_graph(&solver, work, error))
        return false;
    *result = solver.found;
    result->largest_part = (uint32_t)result->node.count;
    solver.found = (struct dominators){0};
    return true;
}

void dominators_free(struct dominators *dominators)
{
    array_free(&dominators->node);
    array_free(&dominators->part_ends);
    array_free(&dominators->dominator);
}
