/* Lays a dominator tree out in its own preorder, in little more memory than it came in. */
#include "analysis/dominators/dominators.h"

#define LOOK_AHEAD ((size_t)128)
#define SAMPLE_STRIDE 4

/* How many nodes are under each. Nearly all have few, and then `many` is never touched. */
struct descendants {
    uint8_t *few; /* as `narrow_byte` gives */
    uint32_t *many;
};

HOT_INLINE uint32_t get_count(struct descendants counts, size_t index)
{
    return LIKELY(counts.few[index] < NARROW_LIMIT) ? counts.few[index] : counts.many[index];
}

HOT_INLINE void set_count(struct descendants counts, size_t index, uint32_t count)
{
    counts.few[index] = narrow_byte(count);
    if (UNLIKELY(count >= NARROW_LIMIT))
        counts.many[index] = count;
}

/* Returns how many nodes they add to the root, whose own count is left alone. */
static uint32_t count_descendants(const uint32_t *dominators, struct descendants counts,
                                  uint32_t begin, uint32_t end)
{
    uint32_t under_root = 0;
    for (uint32_t number = end; number-- > begin;) {
        uint32_t above = dominators[number];
        uint32_t size = get_count(counts, number) + 1;
        if (above)
            set_count(counts, above, get_count(counts, above) + size);
        else
            under_root += size;
    }
    return under_root;
}

/* From its turn on, a node's entry says where its next child goes in place of its dominator, and so
 * finishes as its end. The root's next child goes at `under_root`. */
static void place_children(uint32_t *next, struct descendants counts, uint32_t begin, uint32_t end,
                           uint32_t under_root)
{
    for (uint32_t number = begin; number < end; number++) {
        uint32_t above = next[number];
        uint32_t size = get_count(counts, number) + 1;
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
    struct descendants counts;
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
static bool find_ends(const struct dominators *found, struct descendants counts, unsigned threads,
                      struct error *error)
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
    set_count(counts, 0, count - 1);
    found->dominator.at[0] = count;
    return true;
}

struct layout {
    struct tree *tree;
    const struct heap *heap;
    struct dominators *found;
    u8_array few_by_number;
    u32_array many_by_number;
    u32_array many_by_position;
};

static void layout_free(struct layout *layout)
{
    array_free(&layout->few_by_number);
    array_free(&layout->many_by_number);
    array_free(&layout->many_by_position);
}

static struct descendants by_number(const struct layout *layout)
{
    return (struct descendants){layout->few_by_number.at, layout->many_by_number.at};
}

/* A position is mostly near its number, so what is filled grows as fast as what is given back. */
static void move_to_positions(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    const struct layout job = *(const struct layout *)context;
    const uint32_t *nodes = job.found->node.at;
    const uint32_t *ends = job.found->dominator.at;
    uint32_t *node_at = job.tree->node.at;
    struct descendants by_position = {job.tree->descendants.bytes.at, job.many_by_position.at};
    for (size_t number = begin; number < end; number++) {
        uint32_t count = get_count(by_number(&job), number);
        uint32_t position = ends[number] - count - 1;
        node_at[position] = nodes[number];
        set_count(by_position, position, count);
    }
    array_discard(&job.found->node, begin, end);
    array_discard(&job.found->dominator, begin, end);
}

/* Finishes the narrow columns on the way. */
static void give_sizes(void *context, size_t first, size_t count, uint64_t *values)
{
    const struct layout *layout = context;
    const struct packed shape_of = layout->heap->packed_shape_of;
    const struct shape *shapes = layout->heap->shapes.at;
    const uint32_t *nodes = layout->tree->node.at + first;
    size_t left = layout->tree->node.count - first;
    uint8_t *column = layout->tree->shapes.bytes.at + first;
    unsigned shift = layout->tree->size_shift;
    uint32_t numbers[PACKED_RUN];
    for (size_t i = 0; i < count; i++) {
        /* Neighbours in the tree mostly are in the file, so a sample finds the far places. */
        if (i % SAMPLE_STRIDE == 0 && i + 2 * LOOK_AHEAD < left) {
            packed_prefetch_block(&shape_of, nodes[i + 2 * LOOK_AHEAD]);
            packed_prefetch(&shape_of, nodes[i + LOOK_AHEAD]);
        }
        uint32_t shape = numbers[i] = (uint32_t)packed_get(&shape_of, nodes[i]);
        column[i] = narrow_byte(shape);
        values[i] = shapes[shape].size >> shift;
    }
    narrow_add_wide(&layout->tree->shapes, first, count, numbers);
    narrow_add_wide(&layout->tree->descendants, first, count, layout->many_by_position.at + first);
}

bool lay_out_in_preorder(struct tree *tree, const struct heap *heap, struct dominators *found,
                         unsigned threads, struct error *error)
{
    size_t count = found->node.count;
    SCOPED(layout_free) struct layout layout = {tree, heap, .found = found};
    if (!array_resize(&layout.few_by_number, count, error) ||
        !array_resize(&layout.many_by_number, count, error) ||
        !array_resize(&layout.many_by_position, count, error) ||
        !narrow_init(&tree->descendants, count, error) || !array_resize(&tree->node, count, error))
        return false;
    array_use_sparsely(&layout.many_by_number);
    array_use_sparsely(&layout.many_by_position);
    if (!find_ends(found, by_number(&layout), threads, error))
        return false;
    parallel_slices(threads, count, move_to_positions, &layout);
    dominators_free(found);
    array_free(&layout.few_by_number);
    array_free(&layout.many_by_number);

    uint64_t bits = 0;
    for (size_t i = 0; i < heap->shapes.count; i++)
        bits |= heap->shapes.at[i].size;
    tree->size_shift = bits ? (uint32_t)__builtin_ctzll(bits) : 0;
    if (!narrow_init(&tree->shapes, count, error) ||
        !packed_build_sums(&tree->bytes_before, count, bits >> tree->size_shift, give_sizes,
                           &layout, threads, error))
        return false;
    narrow_finish(&tree->descendants);
    narrow_finish(&tree->shapes);
    array_trim(&tree->node);
    return true;
}
