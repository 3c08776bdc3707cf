/* Lays a dominator tree out in its own preorder, in little more memory than it came in. */
#include "analysis/dominators/dominators.h"

#define LOOK_AHEAD ((size_t)128)
#define SAMPLE_STRIDE 4

/* How many nodes are under each. Nearly all have few, and then `many` is never touched. */
struct descendants {
    u8_array few;
    u32_array many;
};

static bool descendants_init(struct descendants *counts, size_t count, struct error *error)
{
    if (!array_resize(&counts->few, count, error) || !array_resize(&counts->many, count, error))
        return false;
    array_use_sparsely(&counts->many);
    return true;
}

static void descendants_free(struct descendants *counts)
{
    array_free(&counts->few);
    array_free(&counts->many);
}

HOT_INLINE uint32_t get_count(const uint8_t *few, const uint32_t *many, size_t index)
{
    return LIKELY(few[index] < MANY_DESCENDANTS) ? few[index] : many[index];
}

HOT_INLINE void set_count(uint8_t *few, uint32_t *many, size_t index, uint32_t count)
{
    few[index] = (uint8_t)MIN(count, MANY_DESCENDANTS);
    if (UNLIKELY(count >= MANY_DESCENDANTS))
        many[index] = count;
}

/* Returns how many nodes they add to the root, whose own count is left alone. */
static uint32_t count_descendants(const uint32_t *dominators, const struct descendants *counts,
                                  uint32_t begin, uint32_t end)
{
    uint8_t *few = counts->few.at;
    uint32_t *many = counts->many.at;
    uint32_t under_root = 0;
    for (uint32_t number = end; number-- > begin;) {
        uint32_t above = dominators[number];
        uint32_t size = get_count(few, many, number) + 1;
        if (above)
            set_count(few, many, above, get_count(few, many, above) + size);
        else
            under_root += size;
    }
    return under_root;
}

/* From its turn on, a node's entry says where its next child goes in place of its dominator, and so
 * finishes as its end. The root's next child goes at `under_root`. */
static void place_children(uint32_t *next, const struct descendants *counts, uint32_t begin,
                           uint32_t end, uint32_t under_root)
{
    const uint8_t *few = counts->few.at;
    const uint32_t *many = counts->many.at;
    for (uint32_t number = begin; number < end; number++) {
        uint32_t above = next[number];
        uint32_t size = get_count(few, many, number) + 1;
        uint32_t position = above ? next[above] : under_root;
        if (above)
            next[above] = position + size;
        else
            under_root += size;
        next[number] = position + 1;
    }
}

struct ending {
    const struct dominators *found;
    const struct descendants *counts;
    u32_array sizes; /* of the parts, and then their first positions */
};

static uint32_t part_begin(const struct dominators *found, size_t part)
{
    return part ? found->part_ends.at[part - 1] : 1;
}

static bool count_part(void *context, unsigned worker, size_t part, struct error *error)
{
    (void)worker, (void)error;
    const struct ending *job = context;
    job->sizes.at[part] =
        count_descendants(job->found->dominator.at, job->counts, part_begin(job->found, part),
                          job->found->part_ends.at[part]);
    return true;
}

static bool place_part(void *context, unsigned worker, size_t part, struct error *error)
{
    (void)worker, (void)error;
    const struct ending *job = context;
    place_children(job->found->dominator.at, job->counts, part_begin(job->found, part),
                   job->found->part_ends.at[part], job->sizes.at[part]);
    return true;
}

/* Replaces each dominator by the end of the node's own subtree. What comes after the parts may hang
 * under any of them, so it is counted first and placed last. */
static bool find_ends(const struct dominators *found, const struct descendants *counts,
                      unsigned threads, struct error *error)
{
    size_t parts = found->part_ends.count;
    uint32_t count = (uint32_t)found->node.count;
    SCOPED_ARRAY u32_array sizes = {0};
    if (!array_resize(&sizes, parts, error))
        return false;
    struct ending job = {found, counts, sizes};
    count_descendants(found->dominator.at, counts, part_begin(found, parts), count);
    parallel_for(threads, parts, count_part, &job, error);
    uint32_t position = 1;
    for (size_t part = 0; part < parts; part++) {
        uint32_t size = sizes.at[part];
        sizes.at[part] = position;
        position += size;
    }
    parallel_for(threads, parts, place_part, &job, error);
    place_children(found->dominator.at, counts, part_begin(found, parts), count, position);
    set_count(counts->few.at, counts->many.at, 0, count - 1);
    found->dominator.at[0] = count;
    return true;
}

struct layout {
    struct tree *tree;
    const struct heap *heap;
    struct dominators *found;
    struct descendants by_number;
    struct descendants by_position;
};

static void layout_free(struct layout *layout)
{
    descendants_free(&layout->by_number);
    descendants_free(&layout->by_position);
}

/* A position is mostly near its number, so what is filled grows as fast as what is given back. */
static void move_to_positions(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    const struct layout job = *(const struct layout *)context;
    const uint32_t *nodes = job.found->node.at;
    const uint32_t *ends = job.found->dominator.at;
    uint32_t *node_at = job.tree->node.at;
    for (size_t number = begin; number < end; number++) {
        uint32_t count = get_count(job.by_number.few.at, job.by_number.many.at, number);
        uint32_t position = ends[number] - count - 1;
        node_at[position] = nodes[number];
        set_count(job.by_position.few.at, job.by_position.many.at, position, count);
    }
    array_discard(&job.found->node, begin, end);
    array_discard(&job.found->dominator, begin, end);
}

static void give_many(void *context, size_t first, size_t count, uint64_t *values)
{
    const struct descendants counts = ((const struct layout *)context)->by_position;
    const uint8_t *few = counts.few.at + first;
    memset(values, 0, count * sizeof *values);
    for (const uint8_t *at = few; (at = memchr(at, MANY_DESCENDANTS, count - (size_t)(at - few)));
         at++)
        values[at - few] = counts.many.at[at - counts.few.at];
}

/* Fills in the shapes on the way. */
static void give_sizes(void *context, size_t first, size_t count, uint64_t *values)
{
    const struct layout *layout = context;
    const struct packed shape_of = layout->heap->packed_shape_of;
    const struct shape *shapes = layout->heap->shapes.at;
    const uint32_t *nodes = layout->tree->node.at + first;
    void *column = layout->tree->shapes.at;
    bool is_wide = layout->tree->has_wide_shapes;
    for (size_t i = 0; i < count; i++) {
        /* Neighbours in the tree mostly are in the file, so a sample finds the far places. */
        if (i % SAMPLE_STRIDE == 0 && first + i + 2 * LOOK_AHEAD < layout->tree->node.count) {
            packed_prefetch_block(&shape_of, nodes[i + 2 * LOOK_AHEAD]);
            packed_prefetch(&shape_of, nodes[i + LOOK_AHEAD]);
        }
        uint64_t shape = packed_get(&shape_of, nodes[i]);
        if (is_wide)
            ((uint32_t *)column)[first + i] = (uint32_t)shape;
        else
            ((uint16_t *)column)[first + i] = (uint16_t)shape;
        values[i] = shapes[shape].size;
    }
}

bool lay_out_in_preorder(struct tree *tree, const struct heap *heap, struct dominators *found,
                         unsigned threads, struct error *error)
{
    size_t count = found->node.count;
    SCOPED(layout_free) struct layout layout = {tree, heap, .found = found};
    if (!descendants_init(&layout.by_number, count, error) ||
        !descendants_init(&layout.by_position, count, error) ||
        !array_resize(&tree->node, count, error) ||
        !find_ends(found, &layout.by_number, threads, error))
        return false;
    parallel_slices(threads, count, move_to_positions, &layout);
    dominators_free(found);
    descendants_free(&layout.by_number);
    if (!packed_build(&tree->many_descendants, count, count, give_many, &layout, threads, error))
        return false;
    array_move(&tree->few_descendants, &layout.by_position.few);
    descendants_free(&layout.by_position);

    uint64_t largest = 0;
    for (size_t i = 0; i < heap->shapes.count; i++)
        largest = MAX(largest, heap->shapes.at[i].size);
    tree->has_wide_shapes = heap->shapes.count > UINT16_MAX;
    return array_resize(&tree->shapes,
                        count * (tree->has_wide_shapes ? sizeof(uint32_t) : sizeof(uint16_t)),
                        error) &&
           packed_build_sums(&tree->bytes_before, count, largest, give_sizes, &layout, threads,
                             error);
}
