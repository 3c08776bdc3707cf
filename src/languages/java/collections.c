/* The size and the kind of elements of the JDK's collections. They are found by the names of
 * fields, which have been steadier over the versions than the classes that hold them. */
#include "languages/java/java.h"

#include <string.h>

#define MOST_PARTS 256

struct gathered {
    uint32_t nodes[MOST_PARTS];
    size_t count;
};

static void gather(struct gathered *gathered, uint32_t node)
{
    for (size_t i = 0; i < gathered->count; i++)
        if (gathered->nodes[i] == node)
            return;
    if (gathered->count < MOST_PARTS)
        gathered->nodes[gathered->count++] = node;
}

static bool gather_element(void *context, const struct field *field)
{
    if (field->kind == FIELD_ELEMENT && field->target != NONE)
        gather(context, field->target);
    return true;
}

static bool count_element(void *context, const struct field *field)
{
    *(uint64_t *)context += field->kind == FIELD_ELEMENT;
    return true;
}

/* An integer, or an AtomicInteger's value. */
static bool read_counter(struct inspector *inspector, uint32_t node, const char *name,
                         int64_t *value)
{
    struct field field;
    if (!java_jdk_field(inspector, node, name, &field) &&
        !inspect_field(inspector, node, name, &field))
        return false;
    *value = field.value;
    return field.type >= VALUE_BYTE || inspect_integer(inspector, field.target, "value", value);
}

/* A counter that is spread over cells, as in LongAdder, or over a map's segments. */
static bool read_striped(struct inspector *inspector, uint32_t node, const char *base,
                         const char *cells, const char *cell_value, int64_t *sum)
{
    struct field array;
    if (!inspect_field(inspector, node, cells, &array))
        return false;
    *sum = 0;
    inspect_integer(inspector, node, base, sum);
    struct gathered found = {0};
    inspect_fields(inspector, array.target, gather_element, &found);
    for (size_t i = 0; i < found.count; i++) {
        int64_t value = 0;
        inspect_integer(inspector, found.nodes[i], cell_value, &value);
        *sum = (int64_t)((uint64_t)*sum + (uint64_t)value);
    }
    return true;
}

static bool read_size(struct inspector *inspector, uint32_t node, int64_t *size)
{
    static const char *const COUNTERS[] = {"size", "elementCount", "count"};
    static const char *const ARRAYS[] = {"elements", "array", "a"};
    if (read_striped(inspector, node, "baseCount", "counterCells", "value", size) ||
        read_striped(inspector, node, "", "segments", "count", size) ||
        read_striped(inspector, inspect_reference(inspector, node, "adder"), "base", "cells",
                     "value", size))
        return true;
    for (size_t i = 0; i < COUNT_OF(COUNTERS); i++)
        if (read_counter(inspector, node, COUNTERS[i], size))
            return true;
    for (size_t i = 0; i < COUNT_OF(ARRAYS); i++) {
        uint32_t array = inspect_reference(inspector, node, ARRAYS[i]);
        uint64_t filled = 0;
        inspect_fields(inspector, array, count_element, &filled);
        *size = (int64_t)filled;
        if (array != NONE)
            return true;
    }
    return false;
}

/* The collection that a wrapper, a set or a view keeps its elements in. */
static uint32_t unwrap(struct interpreter *interpreter, uint32_t node)
{
    static const char *const BACKINGS[] = {"map", "m", "c", "q", "al"};
    struct inspector *inspector = &interpreter->inspector;
    for (unsigned depth = 0; depth < MOST_WRAPPERS; depth++)
        for (size_t i = 0; i < COUNT_OF(BACKINGS); i++) {
            struct field field;
            if (inspect_field(inspector, node, BACKINGS[i], &field) && field.target != NONE &&
                java_is_runtime_class(heap_type_name(inspector->heap, field.declared_in)) &&
                role_of_node(interpreter, field.target) == ROLE_COLLECTION)
                node = field.target;
        }
    return node;
}

struct sampling {
    const struct interpreter *interpreter;
    bool wants_values; /* rather than keys */
    bool at_collection;
    bool alternates; /* keys and values share one array */
    struct gathered parts;
    uint32_t elements[COLLECTION_SAMPLE];
    size_t count;
};

static bool holds_wanted_element(const struct sampling *sampling, const struct field *field)
{
    if (field->kind == FIELD_ELEMENT)
        return !sampling->alternates || field->index % 2 == sampling->wants_values;
    if (sampling->wants_values)
        return strcmp(field->name, "value") == 0 || strcmp(field->name, "val") == 0;
    return strcmp(field->name, "key") == 0 || strcmp(field->name, "item") == 0 ||
           strcmp(field->name, "element") == 0 || strcmp(field->name, "referent") == 0;
}

static bool sample_field(void *context, const struct field *field)
{
    struct sampling *sampling = context;
    if (field->target == NONE || (field->kind != FIELD_INSTANCE && field->kind != FIELD_ELEMENT))
        return true;
    enum role role = role_of_node(sampling->interpreter, field->target);
    if (role == ROLE_PART || (role == ROLE_ARRAY && sampling->at_collection))
        gather(&sampling->parts, field->target);
    else if (!sampling->at_collection && holds_wanted_element(sampling, field))
        sampling->elements[sampling->count++] = field->target;
    /* A table stops early, to leave room for the nodes that it leads to. */
    return sampling->count < COLLECTION_SAMPLE &&
           (field->kind != FIELD_ELEMENT || sampling->parts.count < MOST_PARTS / 2);
}

static struct example commonest_element(struct interpreter *interpreter, uint32_t node,
                                        bool of_values)
{
    struct inspector *inspector = &interpreter->inspector;
    uint32_t type = heap_type_of(inspector->heap, node);
    struct sampling sampling = {.interpreter = interpreter,
                                .wants_values = of_values,
                                .alternates = java_alternates(inspector->heap, type),
                                .parts = {{node}, 1}};
    for (size_t i = 0; i < sampling.parts.count && sampling.count < COLLECTION_SAMPLE; i++) {
        sampling.at_collection =
            role_of_node(interpreter, sampling.parts.nodes[i]) == ROLE_COLLECTION;
        inspect_fields(inspector, sampling.parts.nodes[i], sample_field, &sampling);
    }
    return commonest_in_sample(inspector->heap, sampling.elements, sampling.count);
}

bool java_alternates(const struct heap *heap, uint32_t type)
{
    return java_extends(heap, type, "java.util.IdentityHashMap") ||
           java_extends(heap, type, "java.util.ImmutableCollections$MapN");
}

static bool is_map(const struct heap *heap, uint32_t type)
{
    for (; type != NONE; type = heap->types.at[type].super) {
        const char *name = heap_type_name(heap, type);
        if (java_is_runtime_class(name) && !ends_with(name, "SetFromMap") &&
            (ends_with(name, "Map") || ends_with(name, "Hashtable")))
            return true;
    }
    return false;
}

struct collection java_describe_collection(struct interpreter *interpreter, uint32_t node,
                                           bool sample)
{
    struct inspector *inspector = &interpreter->inspector;
    struct collection collection = {
        .is_map = is_map(inspector->heap, heap_type_of(inspector->heap, node)), .key = NO_EXAMPLE};
    if (inspector->heap->reader->lacks_fields) {
        java_count_collection(interpreter, node, &collection);
        return collection;
    }
    if (role_of_node(interpreter, node) == ROLE_COLLECTION) {
        int64_t size = 0;
        node = unwrap(interpreter, node);
        collection.size_known = read_size(inspector, node, &size) && size >= 0;
        collection.size = (uint64_t)size;
    } else {
        collection.size_known = true;
        inspect_fields(inspector, node, count_element, &collection.size);
    }
    collection.element =
        sample ? commonest_element(interpreter, node, collection.is_map) : NO_EXAMPLE;
    if (sample && collection.is_map)
        collection.key = commonest_element(interpreter, node, false);
    return collection;
}
