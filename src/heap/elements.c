#include "heap/elements.h"

#include "base/bytes.h"

#define ELEMENTS_AT_ONCE 8192

bool inspect_element(struct inspector *inspector, const struct array_info *array, uint64_t index,
                     struct field *element)
{
    const struct heap *heap = inspector->heap;
    unsigned size = array->element_size;
    const uint8_t *bytes = index < array->length && array->offset != NO_CONTENTS
                               ? inspect_bytes(inspector, array->offset + index * size, size)
                               : NULL;
    *element = (struct field){FIELD_ELEMENT, .index = index, array->type, 0, NONE, STRONG};
    if (!bytes)
        return false;
    uint64_t bits = load_be(bytes, size);
    uint64_t sign = value_is(array->type, VALUE_INTEGER) ? (uint64_t)1 << (8 * size - 1) : 0;
    element->value = (int64_t)((bits ^ sign) - sign);
    if (array->type == VALUE_REFERENCE && bits)
        element->target = heap->reader->node_of_id(heap, bits);
    return true;
}

bool inspect_element_holding(struct inspector *inspector, const struct array_info *array,
                             uint32_t node, struct field *element)
{
    const struct heap *heap = inspector->heap;
    uint64_t id = 0;
    if (array->type != VALUE_REFERENCE || array->offset == NO_CONTENTS || inspector->failed ||
        !heap_is_object(heap, node))
        return false;
    inspector->failed = !heap->reader->id_of_node(inspector, node, &id);
    size_t size = array->element_size;
    for (uint64_t first = 0; first < array->length; first += ELEMENTS_AT_ONCE) {
        size_t count = MIN(array->length - first, ELEMENTS_AT_ONCE);
        const uint8_t *bytes = inspect_bytes(inspector, array->offset + first * size, count * size);
        if (!bytes)
            break;
        for (size_t i = 0; i < count; i++)
            if (load_be(bytes + i * size, array->element_size) == id)
                return inspect_element(inspector, array, first + i, element);
    }
    return false;
}
