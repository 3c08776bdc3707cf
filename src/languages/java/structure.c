/* Collections in a dump without field names or values, where a size can only be counted: the
 * elements of the collection's array, or the entries that its table or its links lead to. */
#include "languages/java/java.h"

#include <string.h>

struct census {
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

static void census_free(struct census *census)
{
    array_free(&census->seen);
    array_free(&census->pending);
}

/* An object's edges, without the one to its class, which follows its fields. */
static struct edge_range fields_of(const struct heap *heap, uint32_t node)
{
    struct edge_range edges = graph_edges(&heap->graph, node);
    if (edges.begin < edges.end && edges.end[-1] == heap->types.at[heap_type_of(heap, node)].node)
        edges.end--;
    return edges;
}

/* The collection that has the storage, or NONE if it is not clear which that is. */
static uint32_t unwrap(const struct census *census, uint32_t node)
{
    /* A range such as a SubList has only some of what its backing collection holds. */
    for (unsigned depth = 0;
         depth < MOST_WRAPPERS && !strstr(heap_class_name(census->heap, node), "Sub"); depth++) {
        struct edge_range edges = fields_of(census->heap, node);
        uint32_t backing = NONE;
        size_t arrays = 0;
        size_t parts = 0;
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
            enum role role = role_of_node(census->interpreter, *edge);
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

static bool follow(struct census *census, uint32_t node)
{
    if (bitset_has(&census->seen, node))
        return true;
    bitset_add(&census->seen, node);
    return array_push(&census->pending, &census->error, node);
}

static void sample(struct census *census, uint32_t node)
{
    if (census->sampled < COLLECTION_SAMPLE)
        census->sample[census->sampled++] = node;
}

/* An entry's key comes before its value. One that holds neither is a list's header. */
static bool count_part(struct census *census, uint32_t node)
{
    const struct heap *heap = census->heap;
    bool is_array = heap->types.at[heap_type_of(heap, node)].kind == TYPE_OBJECT_ARRAY;
    struct weak_range weak = heap_weak_edges(heap, node);
    uint32_t key = weak.begin == weak.end ? NONE : weak.begin->to;
    uint32_t value = NONE;
    struct edge_range edges = fields_of(heap, node);
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
        if (role_of_node(census->interpreter, *edge) == ROLE_PART) {
            if (!follow(census, *edge))
                return false;
        } else if (is_array) {
            census->elements++;
            if (!census->wants_values)
                sample(census, *edge);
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
    census->entries++;
    uint32_t wanted = census->wants_values ? value : key;
    if (wanted != NONE)
        sample(census, wanted);
    /* IBM's Java 6 TreeMap packs many entries into each node. */
    return strcmp(heap_class_name(heap, node), "java.util.TreeMap$Node") != 0;
}

static bool count_all(struct census *census, uint32_t node)
{
    struct edge_range edges = fields_of(census->heap, node);
    if (!bitset_init(&census->seen, graph_node_count(&census->heap->graph), &census->error))
        return false;
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
        enum role role = role_of_node(census->interpreter, *edge);
        if ((role == ROLE_PART || role == ROLE_ARRAY) && !follow(census, *edge))
            return false;
    }
    while (census->pending.count)
        if (!count_part(census, census->pending.at[--census->pending.count]))
            return false;
    return true;
}

void java_count_collection(const struct interpreter *interpreter, uint32_t node,
                           struct collection *collection)
{
    const struct heap *heap = interpreter->inspector.heap;
    SCOPED(census_free)
    struct census census = {
        .interpreter = interpreter, .heap = heap, .wants_values = collection->is_map};
    bool alternates = false;
    if (role_of_node(interpreter, node) == ROLE_COLLECTION) {
        node = unwrap(&census, node);
        collection->size_known = node != NONE && count_all(&census, node);
        alternates = node != NONE && java_alternates(heap, heap_type_of(heap, node));
        /* Any other map that has no entry objects is laid out in a way of its own. */
        collection->size_known &= alternates || !collection->is_map || !census.elements;
    } else {
        struct edge_range edges = fields_of(heap, node);
        collection->size_known = true;
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++, census.elements++)
            sample(&census, *edge);
    }
    collection->size = census.entries + (alternates ? (census.elements + 1) / 2 : census.elements);
    collection->element = collection->size_known && !alternates
                              ? commonest_in_sample(heap, census.sample, census.sampled)
                              : NO_EXAMPLE;
}
