#include "analysis/dominators/tree.h"

#include "analysis/dominators/dominators.h"
#include "base/quantity.h"
#include "base/u32_lists.h"
#include "heap/packing.h"

#include <stdio.h>
#include <stdlib.h>

#define FEW_CHILDREN 32768

/* Nearly everything is strong, so that is found by subtraction. */
static void total_by_strength(struct tree *tree, const struct heap *heap)
{
    struct amount *strong = &tree->by_strength[STRONG];
    strong->bytes = heap->totals.bytes_outside_objects;
    for (size_t i = 0; i < heap->shapes.count; i++) {
        strong->count += shape_is_counted(&heap->shapes.at[i]) ? heap->shapes.at[i].count : 0;
        strong->bytes += heap->shapes.at[i].count * heap->shapes.at[i].size;
    }
    for (uint32_t node = 0; (node = next_lesser(&tree->strength, node)) < heap->totals.object_count;
         node++) {
        if (!heap_counts(heap, node))
            continue;
        struct amount *total = &tree->by_strength[strength_of(&tree->strength, node)];
        total->count++;
        total->bytes += heap_shallow_size(heap, node);
        strong->count--;
        strong->bytes -= heap_shallow_size(heap, node);
    }
}

bool tree_build(struct tree *tree, struct heap *heap, struct work *work, struct error *error)
{
    SCOPED(dominators_free) struct dominators found = {0};
    SCOPED_ARRAY u8_array strength = {0};
    if (!heap_pack(heap, work, error))
        return false;
    array_evict(&heap->packed_shape_of.words);
    if (!dominators_find(&heap->graph, work, &found, error) ||
        !add_weakly_reachable(heap, work, &found, &strength, error) ||
        !strengths_build(&tree->strength, &strength, error))
        return false;
    array_free(&strength);

    progress_begin(&work->progress, "adding up sizes", 0);
    total_by_strength(tree, heap);
    return lay_out_in_preorder(tree, heap, &found, work->threads, error);
}

void tree_list_columns(struct tree *tree, struct columns *columns)
{
    columns_add_scalars(columns, &tree->by_strength);
    columns_add(columns, &tree->node);
    columns_add_narrow(columns, &tree->descendants);
    columns_add_narrow(columns, &tree->shapes);
    columns_add_packed(columns, &tree->bytes_before);
    columns_add_scalars(columns, &tree->size_shift);
    columns_add(columns, &tree->strength.is_lesser);
    columns_add(columns, &tree->strength.lesser);
    columns_add_scalars(columns, &tree->strength.count);
}

struct cutting {
    const struct tree *tree;
    uint32_t first;
    uint32_t end;
    uint32_t *reaches; /* by stretch: the furthest end of a subtree that begins in it */
};

static bool find_reach(void *context, unsigned worker, size_t stretch, struct error *error)
{
    (void)worker, (void)error;
    const struct cutting *job = context;
    const struct tree tree = *job->tree;
    size_t at = job->first + stretch * TREE_PIECE;
    for (size_t stop = MIN(at + TREE_PIECE, job->end); at < stop;)
        at = tree_end(&tree, at);
    job->reaches[stretch] = (uint32_t)at;
    return true;
}

/* After any position, the next child begins where all the subtrees before it have ended. */
bool tree_cut_children(const struct tree *tree, uint32_t parent, unsigned threads, u32_array *cuts,
                       struct error *error)
{
    struct cutting job = {tree, parent + 1, .end = tree_end(tree, parent)};
    if (!array_push(cuts, error, job.first) ||
        !array_reserve(cuts, cuts->count + (job.end - job.first) / TREE_PIECE + 2, error))
        return false;
    /* Stretches would be walked at any depth, which for a few large children is in vain. */
    for (size_t walked = 0; job.first < job.end && walked < FEW_CHILDREN; walked++) {
        job.first = tree_end(tree, job.first);
        if (job.first == job.end || job.first - cuts->at[cuts->count - 1] >= TREE_PIECE)
            cuts->at[cuts->count++] = job.first;
    }
    size_t stretches = ((size_t)(job.end - job.first) + TREE_PIECE - 1) / TREE_PIECE;
    job.reaches = cuts->at + cuts->count;
    parallel_for(threads, stretches, find_reach, &job, error);
    for (size_t i = 0; i < stretches; i++)
        if (job.reaches[i] > cuts->at[cuts->count - 1])
            cuts->at[cuts->count++] = job.reaches[i];
    return true;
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

double tree_share(const struct tree *tree, uint64_t bytes)
{
    /* As many digits as most answers print, so that those which print more agree. */
    char digits[32];
    snprintf(digits, sizeof digits, "%.6g", share_of(bytes, tree_reachable(tree).bytes));
    return strtod(digits, NULL);
}

uint32_t tree_position_of(const struct tree *tree, uint32_t node)
{
    return find_u32(&tree->node, node);
}

struct position_listing {
    const uint32_t *nodes;
    uint32_t *positions;
};

static void list_some_positions(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    const struct position_listing *listing = context;
    for (size_t position = begin; position < end; position++)
        listing->positions[listing->nodes[position]] = (uint32_t)position + 1;
}

bool tree_list_positions(const struct tree *tree, unsigned threads, u32_array *positions,
                         struct error *error)
{
    if (!array_resize(positions, tree->strength.count, error))
        return false;
    parallel_slices(threads, tree->node.count, list_some_positions,
                    &(struct position_listing){tree->node.at, positions->at});
    return true;
}

bool tree_ancestors(const struct tree *tree, uint32_t position, u32_array *ancestors,
                    struct error *error)
{
    ancestors->count = 0;
    for (uint32_t at = 0; at <= position; at++) {
        while (tree_end(tree, at) <= position)
            at = tree_end(tree, at);
        if (!array_push(ancestors, error, at))
            return false;
    }
    return true;
}

void keep_outermost(const struct tree *tree, u32_array *positions)
{
    sort_u32(positions);
    const struct tree local = *tree; /* which the stores cannot change */
    uint32_t *list = positions->at;
    size_t kept = 0;
    uint32_t covered_until = 0;
    for (size_t i = 0, count = positions->count; i < count && list[i] != NONE; i++)
        if (list[i] >= covered_until)
            covered_until = tree_end(&local, list[kept++] = list[i]);
    positions->count = kept;
}

bool lies_under(const struct tree *tree, const u32_array *positions, uint32_t position)
{
    size_t after = array_lower_bound(&positions->raw, sizeof position, 0, position + 1);
    return after && position < tree_end(tree, positions->at[after - 1]);
}

uint64_t tree_retained_by_all(const struct tree *tree, const u32_array *positions)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < positions->count; i++)
        bytes += tree_retained(tree, positions->at[i]);
    return bytes;
}

uint32_t tree_heaviest_child(const struct tree *tree, uint32_t position, uint32_t among)
{
    uint32_t heaviest = NONE;
    uint64_t most = 0;
    FOR_EACH_CHILD (child, tree, position) {
        uint64_t retained = tree_retained(tree, child);
        if (heaviest == NONE || retained > most) {
            heaviest = child;
            most = retained;
        }
        if (!--among)
            break;
    }
    return heaviest;
}
