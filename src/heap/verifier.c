#include "heap/verifier.h"

static bool is_name(const struct heap *heap, uint32_t name)
{
    const char *chars = heap->names.chars.at;
    return !name || (name < heap->names.chars.count && !chars[name - 1]);
}

static bool is_object_or_none(const struct heap *heap, uint32_t node)
{
    return node == NONE || heap_is_object(heap, node);
}

/* Objects, then frames, then the root unless it is one of the objects. */
static const char *check_graph(const struct heap *heap)
{
    const struct graph *graph = &heap->graph;
    uint32_t nodes = graph_node_count(graph);
    uint32_t after_frames = heap->totals.object_count + (uint32_t)heap->frames.count;
    INVARIANT(heap_is_object(heap, graph->root) || graph->root == after_frames);
    INVARIANT(nodes == after_frames + (graph->root == after_frames));
    INVARIANT(graph_first_edge(graph, 0) == 0);
    for (uint32_t node = 0; node < nodes; node++)
        INVARIANT(graph_first_edge(graph, node) <= graph_first_edge(graph, (size_t)node + 1));
    INVARIANT(graph_first_edge(graph, nodes) == graph->targets.count);
    for (size_t i = 0; i < graph->targets.count; i++)
        INVARIANT(graph->targets.at[i] < nodes);
    return NULL;
}

static const char *check_weak_edges(const struct heap *heap)
{
    for (size_t i = 0; i < heap->weak_edges.count; i++) {
        const struct weak_edge *weak = &heap->weak_edges.at[i];
        INVARIANT(heap_is_object(heap, weak->from) && heap_is_object(heap, weak->to));
        INVARIANT(weak->strength > UNREACHABLE && weak->strength < STRONG);
        INVARIANT(!i || weak[-1].from <= weak->from);
        INVARIANT(bitset_has(&heap->has_weak_edges, weak->from));
    }
    return NULL;
}

static const char *check_types(const struct heap *heap)
{
    for (size_t i = 0; i < heap->types.count; i++) {
        const struct type *type = &heap->types.at[i];
        INVARIANT(is_name(heap, type->name));
        INVARIANT(type->super == NONE || type->super < heap->types.count);
        INVARIANT(is_object_or_none(heap, type->node) && is_object_or_none(heap, type->loader));
        INVARIANT(!i || type[-1].node <= type->node);
    }
    return NULL;
}

/* The counts are compared by a weighted sum, which needs no table. */
static const char *check_shapes(const struct heap *heap)
{
    uint32_t nodes = graph_node_count(&heap->graph);
    uint64_t by_counts = 0;
    uint64_t by_nodes = 0;
    INVARIANT(heap->shape_of.count + heap->packed_shape_of.count == nodes);
    for (size_t shape = 0; shape < heap->shapes.count; shape++) {
        INVARIANT(heap->shapes.at[shape].type < heap->types.count);
        by_counts += heap->shapes.at[shape].count * hash_number(shape + 1);
    }
    for (uint32_t node = 0; node < nodes; node++) {
        uint32_t shape = heap_shape_of(heap, node);
        INVARIANT(shape < heap->shapes.count);
        INVARIANT(heap->shapes.at[shape].count || !heap->shapes.at[shape].size);
        by_nodes += heap->shapes.at[shape].count ? hash_number(shape + 1) : 0;
    }
    INVARIANT(by_counts == by_nodes);
    return NULL;
}

static const char *check_roots(const struct heap *heap)
{
    for (size_t i = 0; i < heap->roots.count; i++) {
        const struct root *root = &heap->roots.at[i];
        INVARIANT(root->holder == heap->graph.root || heap_frame(heap, root->holder));
        INVARIANT(heap_is_object(heap, root->node));
        INVARIANT(root->category < ROOT_CATEGORY_COUNT);
        INVARIANT(is_name(heap, root->kind_name) && is_name(heap, root->name));
        INVARIANT(!i ||
                  pair_key(root[-1].holder, root[-1].node) <= pair_key(root->holder, root->node));
    }
    return NULL;
}

static const char *check_threads(const struct heap *heap)
{
    for (size_t i = 0; i < heap->threads.count; i++) {
        const struct thread *thread = &heap->threads.at[i];
        INVARIANT(is_object_or_none(heap, thread->node) && is_name(heap, thread->name));
        INVARIANT(!i || thread[-1].node < thread->node || thread->node == NONE);
        INVARIANT(!thread->depth ||
                  (uint64_t)thread->first_site + thread->depth <= heap->stacks.count);
    }
    for (size_t i = 0; i < heap->frames.count; i++) {
        const struct frame *frame = &heap->frames.at[i];
        INVARIANT(frame->thread < heap->threads.count);
        INVARIANT(!i || pair_key(frame[-1].thread, frame[-1].depth) <
                            pair_key(frame->thread, frame->depth));
    }
    return NULL;
}

static const char *check_stacks(const struct heap *heap)
{
    for (size_t i = 0; i < heap->stacks.count; i++)
        INVARIANT(heap->stacks.at[i] == NONE || heap->stacks.at[i] < heap->sites.count);
    for (size_t i = 0; i < heap->sites.count; i++) {
        const struct site *site = &heap->sites.at[i];
        INVARIANT(is_name(heap, site->class_name) && is_name(heap, site->method) &&
                  is_name(heap, site->file));
    }
    for (size_t i = 0; i < heap->origins.count; i++) {
        const struct origin *origin = &heap->origins.at[i];
        INVARIANT((uint64_t)origin->first_site + origin->depth <= heap->stacks.count);
    }
    return NULL;
}

static const char *check_made_objects(const struct heap *heap)
{
    const made_objects *lists[] = {&heap->pinned, &heap->samples};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++) {
            const struct made_object *made = &lists[list]->at[i];
            INVARIANT(heap_is_object(heap, made->node) && made->origin < heap->origins.count);
            INVARIANT(!i || made[-1].node <= made->node);
        }
    return NULL;
}

const char *heap_broken_invariant(const struct heap *heap)
{
    static const char *(*const CHECKS[])(const struct heap *) = {
        check_graph, check_weak_edges, check_types,  check_shapes,
        check_roots, check_threads,    check_stacks, check_made_objects};
    const char *broken = NULL;
    for (size_t i = 0; !broken && i < COUNT_OF(CHECKS); i++)
        broken = CHECKS[i](heap);
    return broken;
}
