#include "heap/rooting.h"

#include <string.h>

/* Adds a type with one shape, for nodes that are not objects. */
static bool heap_add_synthetic_shape(struct heap *heap, const char *name, uint32_t *shape,
                                     struct error *error)
{
    struct type type = {.super = NONE, .node = NONE, .loader = NONE, .kind = TYPE_SYNTHETIC};
    *shape = (uint32_t)heap->shapes.count;
    return names_intern(&heap->names, name, &type.name, error) &&
           array_push(&heap->shapes, error, (struct shape){.type = (uint32_t)heap->types.count}) &&
           array_push(&heap->types, error, type);
}

static int by_holder(const void *left, const void *right)
{
    const struct root *a = left;
    const struct root *b = right;
    if (a->holder != b->holder)
        return COMPARE(a->holder, b->holder);
    if (a->node != b->node || a->category != b->category)
        return COMPARE(pair_key(a->node, a->category), pair_key(b->node, b->category));
    if (a->kind_name != b->kind_name)
        return COMPARE(a->kind_name, b->kind_name);
    return COMPARE(pair_key(a->slot_plus_one, a->name), pair_key(b->slot_plus_one, b->name));
}

bool heap_name_root_kind(struct heap *heap, struct root *root, const char *kind,
                         struct error *error)
{
    return !kind || strcmp(kind, root_category_name(root->category)) == 0 ||
           names_intern(&heap->names, kind, &root->kind_name, error);
}

bool heap_add_root(struct heap *heap, uint32_t node, enum root_category category, const char *kind,
                   struct error *error)
{
    struct root root = {NONE, node, .category = category};
    return heap_name_root_kind(heap, &root, kind, error) && array_push(&heap->roots, error, root);
}

bool heap_add_local(struct heap *heap, struct frame frame, struct root root, struct error *error)
{
    size_t count = heap->frames.count;
    if ((!count || heap->frames.at[count - 1].thread != frame.thread ||
         heap->frames.at[count - 1].depth != frame.depth) &&
        !array_push(&heap->frames, error, frame))
        return false;
    if (heap->frames.count >= MAX_NODES - heap->totals.object_count)
        return fail(error, "the heap has more than %u objects and frames, which is the limit",
                    MAX_NODES);
    root.holder = heap->totals.object_count + (uint32_t)heap->frames.count - 1;
    return array_push(&heap->roots, error, root);
}

void heap_sort_roots(struct heap *heap)
{
    array_sort(&heap->roots, by_holder);
}

static int by_object(const void *left, const void *right)
{
    const struct thread *a = left;
    const struct thread *b = right;
    return a->node != b->node ? COMPARE(a->node, b->node) : COMPARE(a->serial, b->serial);
}

void heap_sort_threads(struct heap *heap)
{
    array_sort(&heap->threads, by_object);
}

void heap_number_root(struct heap *heap)
{
    heap->graph.root = heap->totals.object_count + (uint32_t)heap->frames.count;
    for (size_t i = 0; i < heap->roots.count; i++)
        heap->roots.at[i].holder = MIN(heap->roots.at[i].holder, heap->graph.root);
    heap_sort_roots(heap);
}

struct marker {
    const struct heap *heap;
    bool follows_weak_edges;
    bitset marked;
    u32_array stack;
    u32_array starts; /* the nodes that marking had to begin at, in order */
};

static void marker_free(struct marker *marker)
{
    array_free(&marker->marked);
    array_free(&marker->stack);
    array_free(&marker->starts);
}

static bool mark(struct marker *marker, uint32_t node, struct error *error)
{
    if (!heap_is_object(marker->heap, node) || bitset_has(&marker->marked, node))
        return true;
    bitset_add(&marker->marked, node);
    return array_push(&marker->stack, error, node);
}

static bool mark_from(struct marker *marker, uint32_t start, struct error *error)
{
    const struct heap *heap = marker->heap;
    if (!mark(marker, start, error))
        return false;
    if (marker->stack.count && !array_push(&marker->starts, error, start))
        return false;
    while (marker->stack.count) {
        uint32_t node = marker->stack.at[--marker->stack.count];
        struct edge_range edges = graph_edges(&heap->graph, node);
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
            if (!mark(marker, *edge, error))
                return false;
        if (!marker->follows_weak_edges)
            continue;
        struct weak_range weak = heap_weak_edges(heap, node);
        for (const struct weak_edge *edge = weak.begin; edge != weak.end; edge++)
            if (!mark(marker, edge->to, error))
                return false;
    }
    return true;
}

static bool mark_from_roots(struct marker *marker, struct error *error)
{
    const struct heap *heap = marker->heap;
    memset(marker->marked.at, 0, marker->marked.count * sizeof *marker->marked.at);
    for (size_t i = 0; i < heap->roots.count; i++)
        if (!mark_from(marker, heap->roots.at[i].node, error))
            return false;
    marker->starts.count = 0;
    return true;
}

static bool mark_everything(struct marker *marker, struct error *error)
{
    const struct heap *heap = marker->heap;
    for (size_t i = 0; i < heap->types.count; i++)
        if (!mark_from(marker, heap->types.at[i].node, error))
            return false;
    for (size_t i = 0; i < heap->threads.count; i++)
        if (!mark_from(marker, heap->threads.at[i].node, error))
            return false;
    for (uint32_t node = 0; node < heap->totals.object_count; node++)
        if (!mark_from(marker, node, error))
            return false;
    return true;
}

/* A start can be reached only from later ones, so marking again from the starts in reverse keeps
 * exactly one in each group of objects that nothing else refers to. */
static bool root_fewest_starts(struct heap *heap, struct marker *marker,
                               enum root_category category, struct error *error)
{
    SCOPED_ARRAY u32_array candidates = {0};
    array_move(&candidates, &marker->starts);
    if (!mark_from_roots(marker, error))
        return false;
    for (size_t i = candidates.count; i-- > 0;)
        if (!mark_from(marker, candidates.at[i], error))
            return false;

    for (size_t i = marker->starts.count; i-- > 0;)
        if (!array_push(
                &heap->roots, error,
                (struct root){heap->graph.root, marker->starts.at[i], .category = category}))
            return false;
    heap_sort_roots(heap);
    return true;
}

bool heap_root_unreached(struct heap *heap, const u32_array *nodes, enum root_category category,
                         struct error *error)
{
    SCOPED(marker_free) struct marker marker = {.heap = heap};
    if (!bitset_init(&marker.marked, heap->totals.object_count, error) ||
        !mark_from_roots(&marker, error))
        return false;
    for (size_t i = 0; i < nodes->count; i++)
        if (!mark_from(&marker, nodes->at[i], error))
            return false;
    return root_fewest_starts(heap, &marker, category, error);
}

static bool infer_roots(struct heap *heap, uint32_t *inferred, struct error *error)
{
    SCOPED(marker_free) struct marker marker = {.heap = heap, .follows_weak_edges = true};
    bool done = bitset_init(&marker.marked, heap->totals.object_count, error) &&
                mark_from_roots(&marker, error) && mark_everything(&marker, error) &&
                root_fewest_starts(heap, &marker, ROOT_INFERRED, error);
    *inferred = (uint32_t)marker.starts.count;
    return done;
}

static bool add_holder(struct heap *heap, uint32_t shape, size_t *next_root, struct error *error)
{
    uint32_t holder = graph_node_count(&heap->graph);
    for (uint32_t last = NONE;
         *next_root < heap->roots.count && heap->roots.at[*next_root].holder == holder;) {
        uint32_t node = heap->roots.at[(*next_root)++].node;
        if (node != last && !array_push(&heap->graph.targets, error, node))
            return false;
        last = node;
    }
    return array_push(&heap->shape_of, error, shape) && graph_end_node(&heap->graph, error);
}

bool heap_add_root_nodes(struct heap *heap, bool infer, uint32_t *inferred, struct error *error)
{
    uint32_t frame_shape = 0;
    uint32_t root_shape = 0;
    size_t next_root = 0;
    *inferred = 0;
    if (!bitset_init(&heap->has_weak_edges, heap->graph.root, error))
        return false;
    for (size_t i = 0; i < heap->weak_edges.count; i++)
        bitset_add(&heap->has_weak_edges, heap->weak_edges.at[i].from);
    bitset_count(&heap->has_weak_edges);
    if ((infer && !infer_roots(heap, inferred, error)) ||
        !heap_add_synthetic_shape(heap, "(stack frame)", &frame_shape, error) ||
        !heap_add_synthetic_shape(heap, "(roots)", &root_shape, error))
        return false;
    for (size_t i = 0; i < heap->frames.count; i++)
        if (!add_holder(heap, frame_shape, &next_root, error))
            return false;
    for (uint32_t i = 0; i < heap->frames.count; i++)
        if (heap->threads.at[heap->frames.at[i].thread].node == NONE &&
            !array_push(&heap->graph.targets, error, heap->totals.object_count + i))
            return false;
    return add_holder(heap, root_shape, &next_root, error);
}
