/* Fills a heap's columns for a reader that meets its objects one by one, in file order.
 *
 * A reader makes two passes, since objects refer to later ones. In the first it adds each object's
 * type and size. It then adds the roots (rooting.h). In the second it begins each object in turn
 * and adds its references. The readers of HPROF and of recordings fill the same columns from all
 * cores instead. */
#pragma once

#include "heap/heap.h"

/* Starts zeroed but for `heap`. */
struct heap_builder {
    struct heap *heap;
    struct map shape_by_key;
    struct map site_by_hash;
    uint32_t begun;    /* how many objects the second pass has come to */
    size_t next_frame; /* the first that no thread's object refers to yet */
};

void builder_free(struct heap_builder *builder);

bool builder_new_shape(struct heap_builder *builder, uint32_t type, uint64_t size, uint32_t *shape,
                       struct error *error);

/* Finds the shape of this type and size, or makes it. The few sizes that are too large for a key
 * get a shape each. */
HOT_INLINE bool builder_find_shape(struct heap_builder *builder, uint32_t type, uint64_t size,
                                   uint32_t *shape, struct error *error)
{
    *shape = size < NONE ? map_get(&builder->shape_by_key, pair_key(type, (uint32_t)size)) : NONE;
    return LIKELY(*shape != NONE) || builder_new_shape(builder, type, size, shape, error);
}

/* Gives the next node its shape, and counts it. */
HOT_INLINE bool builder_add_object(struct heap_builder *builder, uint32_t shape,
                                   struct error *error)
{
    builder->heap->shapes.at[shape].count++;
    return array_push(&builder->heap->shape_of, error, shape);
}

/* Equal places share a site: there may be millions of threads, each with its own frames. */
bool builder_find_site(struct heap_builder *builder, struct site site, uint32_t *index,
                       struct error *error);

HOT_INLINE bool builder_end_object(const struct heap_builder *builder, struct error *error)
{
    struct graph *graph = &builder->heap->graph;
    return builder->begun ? graph_end_node(graph, error) : graph_begin(graph, error);
}

/* Goes on to the next object's references. Those of a thread to its frames are added here. */
HOT_INLINE bool builder_begin_edges(struct heap_builder *builder, struct error *error)
{
    struct heap *heap = builder->heap;
    if (!builder_end_object(builder, error))
        return false;
    uint32_t node = builder->begun++;
    while (heap_frame_is_held_by(heap, builder->next_frame, node))
        if (!array_push(&heap->graph.targets, error,
                        heap->totals.object_count + (uint32_t)builder->next_frame++))
            return false;
    return true;
}

/* From the object at hand. NONE stands for no reference, and is passed over. */
HOT_INLINE bool builder_add_edge(struct heap_builder *builder, uint32_t target,
                                 enum strength strength, struct error *error)
{
    struct heap *heap = builder->heap;
    if (target == NONE)
        return true;
    return LIKELY(strength == STRONG)
               ? array_push(&heap->graph.targets, error, target)
               : array_push(&heap->weak_edges, error,
                            (struct weak_edge){builder->begun - 1, target, strength});
}

/* Fails if the second pass met other objects than the first. */
bool builder_end_edges(struct heap_builder *builder, struct error *error);
