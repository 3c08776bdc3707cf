#include "heap/packing.h"

struct renumbering {
    const uint32_t *shape_of;
    const uint32_t *new_number;
};

static void give_shapes(void *context, size_t first, size_t count, uint64_t *values)
{
    struct renumbering job = *(const struct renumbering *)context;
    for (size_t i = 0; i < count; i++)
        values[i] = job.new_number[job.shape_of[first + i]];
}

static bool sort_shapes(struct heap *heap, u32_array *new_number, struct error *error)
{
    SCOPED_ARRAY u64_array order = {0};
    SCOPED_ARRAY ARRAY(struct shape) sorted = {0};
    size_t count = heap->shapes.count;
    if (!array_resize(&order, count, error) || !array_resize(new_number, count, error) ||
        !array_resize(&sorted, count, error))
        return false;
    for (uint32_t shape = 0; shape < count; shape++)
        order.at[shape] = pair_key(~heap->shapes.at[shape].count, shape);
    array_sort(&order, compare_u64);
    for (uint32_t i = 0; i < count; i++) {
        sorted.at[i] = heap->shapes.at[(uint32_t)order.at[i]];
        new_number->at[(uint32_t)order.at[i]] = i;
    }
    array_move(&heap->shapes, &sorted);
    return true;
}

bool heap_pack(struct heap *heap, struct work *work, struct error *error)
{
    struct graph *graph = &heap->graph;
    SCOPED_ARRAY u32_array new_number = {0};
    if (heap->packed_shape_of.count)
        return true;
    progress_begin(&work->progress, "packing the graph", 0);
    if (!sort_shapes(heap, &new_number, error) ||
        !packed_build(&heap->packed_shape_of, heap->shape_of.count, heap->shapes.count, give_shapes,
                      &(struct renumbering){heap->shape_of.at, new_number.at}, work->threads,
                      error))
        return false;
    array_free(&heap->shape_of);
    return packed_take_ascending(&graph->packed_first_edge, &graph->first_edge, work->threads,
                                 error);
}
