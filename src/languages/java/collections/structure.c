/* Collections in a dump without field names or values, where a size can only be counted: the
 * elements of the collection's array, or the entries that its table or its links lead to. */
#include "languages/java/collections/walk.h"

#include <string.h>

struct counting {
    const struct interpreter *interpreter;
    const struct heap *heap;
    bool wants_values; /* rather than keys */
    bitset seen;
    u32_array pending;
    uint64_t elements; /* held straight by an array */
    uint64_t entries;
    uint32_t sample[COLLECTION_SAMPLE];
    size_t sampled;
    struct error error;
};

static void counting_free(struct counting *counting)
{
    array_free(&counting->seen);
    array_free(&counting->pending);
}

struct edge_range java_field_edges(const struct heap *heap, uint32_t node)
{
    struct edge_range edges = graph_edges(&heap->graph, node);
    if (edges.begin < edges.end && edges.end[-1] == heap->types.at[heap_type_of(heap, node)].node)
        edges.end--;
    return edges;
}

static struct layout_search layout_of(const struct heap *heap, uint32_t node)
{
    struct layout_search search = {.type = heap_type_of(heap, node),
                                   .base = heap_type_of(heap, node)};
    next_layout(heap, &search);
    return search;
}

/* The collection that has the storage, or NONE if it is not clear which that is. */
static uint32_t unwrap(const struct counting *counting, uint32_t node)
{
    for (unsigned depth = 0; depth < MOST_WRAPPERS; depth++) {
        /* A range has only some of what its backing collection holds. A library's parts may be
         * other than one for each entry. */
        struct layout_search search = layout_of(counting->heap, node);
        if (strstr(heap_class_name(counting->heap, node), "Sub") || !search.layout ||
            !java_is_runtime_class(heap_type_name(counting->heap, search.type)))
            break;
        struct edge_range edges = java_field_edges(counting->heap, node);
        uint32_t backing = NONE;
        size_t arrays = 0;
        size_t parts = 0;
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
            enum role role = role_of_node(counting->interpreter, *edge);
            arrays += role == ROLE_ARRAY;
            parts += role == ROLE_PART;
            backing = role == ROLE_COLLECTION && backing == NONE ? *edge : backing;
        }
        if (arrays || parts)
            return !arrays || arrays + parts == 1 ? node : NONE;
        if (backing == NONE)
            break;
        node = backing;
    }
    return NONE;
}

static bool follow(struct counting *counting, uint32_t node)
{
    if (bitset_has(&counting->seen, node))
        return true;
    bitset_add(&counting->seen, node);
    return array_push(&counting->pending, &counting->error, node);
}

static void sample(struct counting *counting, uint32_t node)
{
    if (counting->sampled < COLLECTION_SAMPLE)
        counting->sample[counting->sampled++] = node;
}

/* An entry's key comes before its value. One that holds neither is a list's header. */
static bool count_part(struct counting *counting, uint32_t node)
{
    const struct heap *heap = counting->heap;
    bool is_array = heap->types.at[heap_type_of(heap, node)].kind == TYPE_OBJECT_ARRAY;
    struct weak_range weak = heap_weak_edges(heap, node);
    uint32_t key = weak.begin == weak.end ? NONE : weak.begin->to;
    uint32_t value = NONE;
    struct edge_range edges = java_field_edges(heap, node);
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
        if (role_of_node(counting->interpreter, *edge) == ROLE_PART) {
            if (!follow(counting, *edge))
                return false;
        } else if (is_array) {
            counting->elements++;
            if (!counting->wants_values)
                sample(counting, *edge);
        } else if (!starts_with(heap_class_name(heap, *edge), "java.lang.ref.ReferenceQueue")) {
            *(key == NONE ? &key : &value) = *edge;
        }
    }
    if (key == NONE || strstr(heap_class_name(heap, node), "$Segment") ||
        strstr(heap_class_name(heap, node), "$TreeBin"))
        return true;
    /* A skip list's header has a value but no key, and its entries always have both. */
    if (value == NONE && ends_with(heap_class_name(heap, node), "SkipListMap$Node"))
        return true;
    counting->entries++;
    uint32_t wanted = counting->wants_values ? value : key;
    if (wanted != NONE)
        sample(counting, wanted);
    /* IBM's Java 6 TreeMap packs many entries into each node. */
    return strcmp(heap_class_name(heap, node), "java.util.TreeMap$Node") != 0;
}

static bool count_all(struct counting *counting, uint32_t node)
{
    struct edge_range edges = java_field_edges(counting->heap, node);
    if (!bitset_init(&counting->seen, graph_node_count(&counting->heap->graph), &counting->error))
        return false;
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
        enum role role = role_of_node(counting->interpreter, *edge);
        if ((role == ROLE_PART || role == ROLE_ARRAY) && !follow(counting, *edge))
            return false;
    }
    while (counting->pending.count)
        if (!count_part(counting, counting->pending.at[--counting->pending.count]))
            return false;
    return true;
}

void java_count_collection(const struct interpreter *interpreter, uint32_t node,
                           struct collection *collection)
{
    const struct heap *heap = interpreter->inspector.heap;
    SCOPED(counting_free)
    struct counting counting = {
        .interpreter = interpreter, .heap = heap, .wants_values = collection->is_map};
    bool alternates = false;
    if (heap->types.at[heap_type_of(heap, node)].kind == TYPE_INSTANCE) {
        node = unwrap(&counting, node);
        collection->size_known = node != NONE && count_all(&counting, node);
        alternates = node != NONE && layout_of(heap, node).layout->walk == walk_probed_pairs;
        /* Any other map that has no entry objects is laid out in a way of its own. */
        collection->size_known &= alternates || !collection->is_map || !counting.elements;
    } else {
        struct edge_range edges = java_field_edges(heap, node);
        collection->size_known = true;
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++, counting.elements++)
            sample(&counting, *edge);
    }
    collection->size =
        counting.entries + (alternates ? (counting.elements + 1) / 2 : counting.elements);
    collection->element = collection->size_known && !alternates
                              ? commonest_in_sample(heap, counting.sample, counting.sampled)
                              : NO_EXAMPLE;
}
