#include "analysis/class_totals.h"

#include "analysis/paths/search.h"

/* Each piece of the tree needs a table of its own, so there are few. */
#define MOST_PIECES 8
#define SMALLEST_PIECE 4096

struct tally {
    uint64_t shallow;
    uint64_t retained;
    uint32_t count;
    uint32_t covered_until; /* positions before this are inside a member already counted */
};

struct shape_entry {
    uint64_t size;
    uint64_t group;
};

struct sweep {
    const struct tree *tree;
    ARRAY(struct shape_entry) shapes;
    ARRAY(struct tally) tallies; /* for each piece, each group */
    size_t group_count;
    size_t piece_count;
};

static void sweep_free(struct sweep *sweep)
{
    array_free(&sweep->shapes);
    array_free(&sweep->tallies);
}

static bool sweep_piece(void *context, unsigned worker, size_t piece, struct error *error)
{
    (void)worker;
    const struct sweep *sweep = context;
    const struct tree *tree = sweep->tree;
    const struct shape_entry *shapes = sweep->shapes.at;
    struct tally *tallies = sweep->tallies.at + piece * sweep->group_count;
    uint32_t begin = (uint32_t)(tree->node.count * piece / sweep->piece_count);
    uint32_t end = (uint32_t)(tree->node.count * (piece + 1) / sweep->piece_count);

    /* Members above the piece's start are counted by earlier pieces, but cover part of this one. */
    SCOPED_ARRAY u32_array above = {0};
    if (!tree_ancestors(tree, begin, &above, error))
        return false;
    for (size_t i = above.count - 1; i-- > 0;)
        tallies[shapes[tree_shape_at(tree, above.at[i])].group].covered_until =
            tree_end(tree, above.at[i]);

    uint64_t bytes_before[PACKED_RUN + NARROW_LIMIT];
    for (size_t first = begin; first < end; first += PACKED_RUN) {
        size_t known = MIN(COUNT_OF(bytes_before), tree->bytes_before.count - first);
        packed_read(&tree->bytes_before, first, known, bytes_before);
        for (size_t position = first; position < MIN(end, first + PACKED_RUN); position++) {
            struct shape_entry shape = shapes[tree_shape_at(tree, position)];
            struct tally *tally = &tallies[shape.group];
            uint32_t own_end = tree_end(tree, position);
            uint64_t after = LIKELY(own_end - first < known)
                                 ? bytes_before[own_end - first]
                                 : packed_get(&tree->bytes_before, own_end);
            tally->count++;
            tally->shallow += shape.size;
            tally->retained += ((after - bytes_before[position - first]) << tree->size_shift) *
                               (position >= tally->covered_until);
            tally->covered_until = MAX(tally->covered_until, own_end);
        }
    }
    return true;
}

bool total_groups(const struct heap *heap, const struct tree *tree, const uint32_t *group_of_type,
                  uint32_t group_count, unsigned threads, group_totals *totals, struct error *error)
{
    SCOPED(sweep_free)
    struct sweep sweep = {
        .tree = tree,
        .group_count = group_count,
        .piece_count = MIN(MIN(threads, MOST_PIECES), tree->node.count / SMALLEST_PIECE + 1)};
    if (!array_resize(totals, group_count, error) ||
        !array_resize(&sweep.shapes, heap->shapes.count, error) ||
        !array_resize(&sweep.tallies, sweep.piece_count * group_count, error))
        return false;
    for (size_t i = 0; i < heap->shapes.count; i++) {
        const struct shape *shape = &heap->shapes.at[i];
        sweep.shapes.at[i] = (struct shape_entry){
            shape->size, shape_is_counted(shape) ? group_of_type[shape->type] : LEFT_OUT};
        struct amount *garbage = &totals->at[sweep.shapes.at[i].group].garbage;
        garbage->count += shape->count;
        garbage->bytes += shape->count * shape->size;
    }
    if (!parallel_for(threads, sweep.piece_count, sweep_piece, &sweep, error))
        return false;

    for (size_t i = 0; i < sweep.tallies.count; i++) {
        const struct tally *tally = &sweep.tallies.at[i];
        struct group_total *total = &totals->at[i % group_count];
        total->reachable.count += tally->count;
        total->reachable.bytes += tally->shallow;
        total->retained += tally->retained;
        total->garbage.count -= tally->count;
        total->garbage.bytes -= tally->shallow;
    }
    return true;
}

bool retained_together(const struct heap *heap, const struct tree *tree, const bitset *types,
                       struct amount *freed, struct error *error)
{
    SCOPED(search_free) struct search search = {0};
    if (!search_init(&search, heap, tree, error))
        return false;
    for (uint32_t node = 0; node < heap->totals.object_count; node++)
        if (bitset_has(types, heap_type_of(heap, node)) && node != heap->graph.root)
            search_block(&search, node);
    search_to_end(&search);
    *freed = tree_reachable(tree);
    freed->bytes -= heap->totals.bytes_outside_objects;
    for (size_t i = 0; i < search.queue.count; i++) {
        const struct shape *shape = &heap->shapes.at[heap_shape_of(heap, search.queue.at[i])];
        freed->count -= shape_is_counted(shape);
        freed->bytes -= shape->size;
    }
    return true;
}
