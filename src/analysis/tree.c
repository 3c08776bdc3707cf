#include "analysis/tree.h"

#include "analysis/weak_reach.h"

#include <wchar.h>

struct permutation {
    const uint32_t *index;
    const uint32_t *from;
    uint32_t *to;
};

static void scatter(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    struct permutation move = *(struct permutation *)context;
    for (size_t i = begin; i < end; i++)
        move.to[move.index[i]] = move.from[i];
}

static void gather(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    struct permutation move = *(struct permutation *)context;
    for (size_t i = begin; i < end; i++)
        move.to[i] = move.from[move.index[i]];
}

/* Replaces each dominator by the node's own position, and leaves its subtree's end in `ends`,
 * which starts as zeros. */
static void assign_positions(uint32_t *dominators, uint32_t *ends, uint32_t count)
{
    uint32_t *descendants = ends;
    for (uint32_t number = count; number-- > 1;)
        descendants[dominators[number]] += descendants[number] + 1;

    /* A node's entry says where its next child goes, and so finishes as its end. */
    uint32_t *next = ends;
    next[0] = 1;
    for (uint32_t number = 1; number < count; number++) {
        uint32_t position = next[dominators[number]];
        next[dominators[number]] = position + descendants[number] + 1;
        next[number] = position + 1;
        dominators[number] = position;
    }
}

static bool sum_sizes(struct tree *tree, const struct heap *heap, struct error *error)
{
    uint64_t total = 0;
    size_t count = tree->shape.count;
    const struct shape *shapes = heap->shapes.at;
    const uint32_t *shape_at = tree->shape.at;
    for (size_t position = 0; position < count; position++) {
        if (!ascending_set(&tree->bytes_before, position, total, error))
            return false;
        total += shapes[shape_at[position]].size;
    }
    return ascending_set(&tree->bytes_before, count, total, error);
}

/* Nearly everything is strong, so that is found by subtraction. */
static void total_by_strength(struct tree *tree, const struct heap *heap)
{
    struct amount *strong = &tree->by_strength[STRONG];
    strong->bytes = heap->totals.bytes_outside_objects;
    for (size_t i = 0; i < heap->shapes.count; i++) {
        strong->count += heap->shapes.at[i].count;
        strong->bytes += heap->shapes.at[i].count * heap->shapes.at[i].size;
    }
    const uint8_t *strength = tree->strength.at;
    for (uint32_t node = 0, count = heap->totals.object_count; node < count; node++) {
        if (LIKELY(strength[node] == STRONG) || !heap->shapes.at[heap->shape_of.at[node]].count)
            continue;
        tree->by_strength[strength[node]].count++;
        tree->by_strength[strength[node]].bytes += heap_shallow_size(heap, node);
        strong->count--;
        strong->bytes -= heap_shallow_size(heap, node);
    }
}

struct numbering {
    struct tree *tree;
    const struct heap *heap;
    struct dominators *found;
    uint32_t *ends;
};

/* Positions are assigned serially, so a second thread takes the page faults of the next step and
 * does the totals meanwhile. */
static bool number_or_total(void *context, unsigned worker, size_t task, struct error *error)
{
    (void)worker, (void)error;
    struct numbering *job = context;
    size_t count = job->found->node.count;
    if (task == 0) {
        assign_positions(job->found->dominator.at, job->ends, (uint32_t)count);
    } else {
        array_populate(&job->tree->node.raw, 0, count * sizeof *job->tree->node.at);
        total_by_strength(job->tree, job->heap);
    }
    return true;
}

/* Four columns go in and four come out, each taking the memory of one that is finished with. */
static bool lay_out(struct tree *tree, const struct heap *heap, struct dominators *found,
                    unsigned threads, struct error *error)
{
    size_t count = found->node.count;
    SCOPED_ARRAY u32_array ends = {0};
    if (!array_resize(&ends, count, error) || !array_resize(&tree->node, count, error))
        return false;
    parallel_for(threads, 2, number_or_total, &(struct numbering){tree, heap, found, ends.at},
                 error);
    array_evict(&tree->strength);
    const uint32_t *positions = found->dominator.at;

    parallel_slices(threads, count, scatter,
                    &(struct permutation){positions, found->node.at, tree->node.at});
    array_move(&tree->end, &found->node);
    parallel_slices(threads, count, scatter,
                    &(struct permutation){positions, ends.at, tree->end.at});
    array_move(&tree->shape, &ends);
    parallel_slices(threads, count, gather,
                    &(struct permutation){tree->node.at, heap->shape_of.at, tree->shape.at});
    array_move(&tree->bytes_before.low, &found->dominator);
    return array_resize(&tree->bytes_before.low, count + 1, error) && sum_sizes(tree, heap, error);
}

bool tree_build(struct tree *tree, struct heap *heap, struct work *work, struct error *error)
{
    SCOPED(dominators_free) struct dominators found = {0};
    array_evict(&heap->shape_of);
    if (!dominators_find(&heap->graph, work, &found, error) ||
        !add_weakly_reachable(heap, work, &found, &tree->strength, error))
        return false;

    progress_begin(&work->progress, "adding up sizes", 0);
    graph_evict(&heap->graph);
    return lay_out(tree, heap, &found, work->threads, error);
}

void tree_list_columns(struct tree *tree, struct columns *columns)
{
    columns_add_scalars(columns, &tree->by_strength);
    columns_add(columns, &tree->node);
    columns_add(columns, &tree->end);
    columns_add(columns, &tree->shape);
    columns_add(columns, &tree->bytes_before.low);
    columns_add(columns, &tree->bytes_before.carries);
    columns_add(columns, &tree->strength);
}

struct amount tree_reachable(const struct tree *tree)
{
    struct amount total = {0};
    for (enum strength strength = PHANTOM; strength <= STRONG; strength++) {
        total.count += tree->by_strength[strength].count;
        total.bytes += tree->by_strength[strength].bytes;
    }
    return total;
}

uint32_t tree_position_of(const struct tree *tree, uint32_t node)
{
    _Static_assert(sizeof(wchar_t) == sizeof node, "wmemchr is a vectorised search for 32 bits");
    const wchar_t *nodes = (const wchar_t *)tree->node.at;
    const wchar_t *found = wmemchr(nodes, (wchar_t)node, tree->node.count);
    return found ? (uint32_t)(found - nodes) : NONE;
}

bool tree_ancestors(const struct tree *tree, uint32_t position, u32_array *ancestors,
                    struct error *error)
{
    ancestors->count = 0;
    for (uint32_t at = 0; at <= position; at++) {
        while (tree->end.at[at] <= position)
            at = tree->end.at[at];
        if (!array_push(ancestors, error, at))
            return false;
    }
    return true;
}

void keep_outermost(const struct tree *tree, u32_array *positions)
{
    array_sort(positions, compare_u32);
    size_t kept = 0;
    for (size_t i = 0; i < positions->count && positions->at[i] != NONE; i++)
        if (!kept || positions->at[i] >= tree->end.at[positions->at[kept - 1]])
            positions->at[kept++] = positions->at[i];
    positions->count = kept;
}

uint64_t tree_retained_by_all(const struct tree *tree, const u32_array *positions)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < positions->count; i++)
        bytes += tree_retained(tree, positions->at[i]);
    return bytes;
}

uint32_t tree_heaviest_child(const struct tree *tree, uint32_t position)
{
    uint32_t heaviest = NONE;
    FOR_EACH_CHILD (child, tree, position)
        if (heaviest == NONE || tree_retained(tree, child) > tree_retained(tree, heaviest))
            heaviest = child;
    return heaviest;
}
