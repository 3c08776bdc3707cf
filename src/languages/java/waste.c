/* Java's strings and boxes as `waste` sees them, and what the JVM keeps for itself. */
#include "languages/java/java.h"

#include <string.h>

/* Room for 256 references, in any layout. */
#define LARGEST_CACHE (256 * 8 + 256)

static const char *why_hidden(const struct heap *heap, enum waste_kind kind)
{
    if (!heap->reader->lacks_fields || kind == WASTE_BOXES)
        return NULL;
    return kind == WASTE_STRINGS || kind == WASTE_ARRAYS
               ? "this format lacks the contents of strings and arrays"
               : "this format lacks the values of fields";
}

static struct waste_class classify(struct interpreter *interpreter, uint32_t type)
{
    const struct heap *heap = interpreter->inspector.heap;
    const char *name = heap_type_name(heap, type);
    uint32_t reference = heap->totals.arrays.reference_size;
    uint32_t width = java_box_width(name, strlen(name));
    if (width)
        return (struct waste_class){.trait = TRAIT_BOX,
                                    .growth = MAX(width, reference) - reference};
    if (heap->reader->lacks_fields)
        return (struct waste_class){0};
    if (strcmp(name, "java.lang.String") == 0)
        return (struct waste_class){.trait = TRAIT_STRING};
    if (heap->types.at[type].kind == TYPE_PRIMITIVE_ARRAY ||
        interpreter->roles.at[type] == ROLE_ARRAY)
        return (struct waste_class){.trait = TRAIT_ARRAY};
    return java_classify_collection(interpreter, type);
}

/* A box's class, an array of it, or a class nested in it such as Integer$IntegerCache. */
static bool keeps_boxes(const char *name)
{
    return java_box_width(name, strcspn(name, "$["));
}

static void exempt_targets(const struct heap *heap, uint32_t node, bitset *nodes)
{
    struct edge_range edges = graph_edges(&heap->graph, node);
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
        bitset_add(nodes, *edge);
}

static bool is_object_array(const struct heap *heap, uint32_t node)
{
    return heap->types.at[heap_type_of(heap, node)].kind == TYPE_OBJECT_ARRAY;
}

/* Until its class is initialised, a cache from the JVM's archive hangs from an array of roots. */
static void exempt_archived_caches(const struct heap *heap, uint32_t roots, bitset *nodes)
{
    struct edge_range edges = graph_edges(&heap->graph, roots);
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
        if (is_object_array(heap, *edge) && heap_shallow_size(heap, *edge) <= LARGEST_CACHE &&
            keeps_boxes(heap_class_name(heap, *edge)))
            exempt_targets(heap, *edge, nodes);
}

static void exempt_cache(const struct heap *heap, uint32_t class, bitset *nodes)
{
    struct edge_range statics = graph_edges(&heap->graph, class);
    for (const uint32_t *held = statics.begin; held < statics.end; held++) {
        bitset_add(nodes, *held);
        if (is_object_array(heap, *held))
            exempt_targets(heap, *held, nodes);
    }
}

/* HotSpot's locks and tables of constants, and the arrays that stand for a class on Android. */
static bool exempt_made_up(void *context, const struct field *field)
{
    if (field->target != NONE &&
        (field->kind == FIELD_RUNTIME ||
         (field->kind == FIELD_STATIC && (strcmp(field->name, "$classOverhead") == 0 ||
                                          strcmp(field->name, "$staticOverhead") == 0))))
        bitset_add(context, field->target);
    return true;
}

static void exempt(struct interpreter *interpreter, bitset *nodes)
{
    const struct heap *heap = interpreter->inspector.heap;
    for (uint32_t type = 0; type < heap->types.count; type++) {
        uint32_t class = heap->types.at[type].node;
        if (class != NONE && keeps_boxes(heap_type_name(heap, type)))
            exempt_cache(heap, class, nodes);
        if (!heap->reader->lacks_fields)
            inspect_fields(&interpreter->inspector, class, exempt_made_up, nodes);
    }
    for (size_t i = 0; i < heap->roots.count; i++)
        if (heap->roots.at[i].category == ROOT_NATIVE_REFERENCE &&
            is_object_array(heap, heap->roots.at[i].node))
            exempt_archived_caches(heap, heap->roots.at[i].node, nodes);
}

const struct waste_rules JAVA_WASTE = {
    .why_hidden = why_hidden,
    .classify = classify,
    .measure = java_measure_collection,
    .string_parts = java_string_parts,
    .exempt = exempt,
};
