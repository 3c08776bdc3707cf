#include "analysis/dominators/tree.h"

#include "analysis/dominators/dominators.h"
#include "base/quantity.h"
#include "base/u32_lists.h"
#include "heap/packing.h"

#include <stdio.h>
#include <stdlib.h>

/* Nearly everything is strong, so that is found by subtraction. */
static void total_by_strength(struct tree *tree, const struct heap *heap)
{
    static const uint64_t ALL_STRONG = UINT64_MAX / UINT8_MAX * STRONG;
    struct amount *strong = &tree->by_strength[STRONG];
    strong->bytes = heap->totals.bytes_outside_objects;
    for (size_t i = 0; i < heap->shapes.count; i++) {
        strong->count += shape_is_counted(&heap->shapes.at[i]) ? heap->shapes.at[i].count : 0;
        strong->bytes += heap->shapes.at[i].count * heap->shapes.at[i].size;
    }
    const uint8_t *strength = tree->strength.at;
    for (uint32_t node = 0, count = heap->totals.object_count; node < count; node++) {
        while (count - node > sizeof ALL_STRONG &&
               !memcmp(strength + node, &ALL_STRONG, sizeof ALL_STRONG))
            node += sizeof ALL_STRONG;
        if (strength[node] == STRONG || !heap_counts(heap, node))
            continue;
        tree->by_strength[strength[node]].count++;
        tree->by_strength[strength[node]].bytes += heap_shallow_size(heap, node);
        strong->count--;
        strong->bytes -= heap_shallow_size(heap, node);
    }
}

bool tree_build(struct tree *tree, struct heap *heap, struct work *work, struct error *error)
{
    SCOPED(dominators_free) struct dominators found = {0};
    if (!heap_pack(heap, work, error))
        return false;
    array_evict(&heap->packed_shape_of.words);
    if (!dominators_find(&heap->graph, work, &found, error) ||
        !add_weakly_reachable(heap, work, &found, &tree->strength, error))
        return false;

    progress_begin(&work->progress, "adding up sizes", 0);
    total_by_strength(tree, heap);
    array_evict(&tree->strength);
    return lay_out_in_preorder(tree, heap, &found, work->threads, error);
}

void tree_list_columns(struct tree *tree, struct columns *columns)
{
    columns_add_scalars(columns, &tree->by_strength);
    columns_add(columns, &tree->node);
    columns_add(columns, &tree->few_descendants);
    columns_add_packed(columns, &tree->many_descendants);
    columns_add(columns, &tree->shapes);
    columns_add_scalars(columns, &tree->has_wide_shapes);
    columns_add_packed(columns, &tree->bytes_before);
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
    size_t in_order = 1;
    while (in_order < positions->count && positions->at[in_order - 1] <= positions->at[in_order])
        in_order++;
    if (in_order < positions->count)
        sort_u32(positions);
    size_t kept = 0;
    for (size_t i = 0; i < positions->count && positions->at[i] != NONE; i++)
        if (!kept || positions->at[i] >= tree_end(tree, positions->at[kept - 1]))
            positions->at[kept++] = positions->at[i];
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
