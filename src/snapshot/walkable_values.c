/* The binding's numbers and text, which are read from the file each time. */
#include "snapshot/walkable.h"

#include "base/bytes.h"

#define ELEMENTS_AT_ONCE 16384

struct reporter {
    struct walkable *walkable;
    hf_sink *sink;
    bool wanted;
};

static bool report_field(void *context, const struct field *field)
{
    struct reporter *reporter = context;
    if (field->type == VALUE_REFERENCE)
        return true;
    struct hf_edge place = walkable_edge(reporter->walkable, field);
    bool is_real = value_is(field->type, VALUE_REAL);
    struct hf_field report = {.size = sizeof report,
                              .kind = place.kind,
                              .type = field->type->reported_as,
                              .name = place.name,
                              .index = place.index,
                              .declared_in = place.declared_in,
                              .integer = is_real ? 0 : field->value,
                              .real = is_real ? field_real(field) : 0};
    return reporter->wanted = hf_report_field(reporter->sink, &report);
}

static void copy_from_big_endian(void *to, const uint8_t *from, size_t count, unsigned size)
{
    if (size == 1)
        memcpy(to, from, count);
    for (size_t i = 0; size == 2 && i < count; i++)
        ((uint16_t *)to)[i] = load_be16(from + 2 * i);
    for (size_t i = 0; size == 4 && i < count; i++)
        ((uint32_t *)to)[i] = load_be32(from + 4 * i);
    for (size_t i = 0; size == 8 && i < count; i++)
        ((uint64_t *)to)[i] = load_be64(from + 8 * i);
}

static bool report_array(struct walkable *walkable, hf_sink *sink, uint32_t node)
{
    struct inspector *inspector = &walkable->inspector;
    struct array_info array;
    if (!inspect_array(inspector, node, &array) || array.type == VALUE_REFERENCE ||
        array.offset == NO_CONTENTS)
        return true;
    unsigned size = array.element_size;
    inspector->failed = !array_resize(&walkable->elements, array.length * size, &inspector->error);
    for (uint64_t first = 0; first < array.length; first += ELEMENTS_AT_ONCE) {
        size_t count = MIN(array.length - first, ELEMENTS_AT_ONCE);
        const uint8_t *bytes = inspect_bytes(inspector, array.offset + first * size, count * size);
        if (!bytes)
            return false;
        copy_from_big_endian(walkable->elements.at + first * size, bytes, count, size);
    }
    return hf_report_array(sink, array.type->reported_as, walkable->elements.at, array.length);
}

static void report_string(struct walkable *walkable, hf_sink *sink, uint32_t node)
{
    const struct language *language = walkable->snapshot->interpreter.language;
    struct inspector *inspector = &walkable->inspector;
    struct text *text = &walkable->text;
    if (language->string_class &&
        strcmp(heap_class_name(walkable->heap, node), language->string_class) != 0)
        return;
    text_clear(text);
    enum text_extent extent = language->add_text(inspector, node, UINT32_MAX, text);
    inspector->failed = inspector->failed || !text_check(text, &inspector->error);
    if (extent != NO_TEXT && !inspector->failed)
        hf_report_string(sink, text_string(text), text->chars.count, extent == WHOLE_TEXT);
}

hf_status walkable_values(void *context, hf_id object, hf_sink *sink)
{
    struct walkable *walkable = context;
    struct reporter reporter = {walkable, sink, true};
    uint32_t node = walkable_node(walkable, object);
    if (node == NONE)
        return HF_NOT_FOUND;
    inspect_fields(&walkable->inspector, node, report_field, &reporter);
    if (reporter.wanted && report_array(walkable, sink, node))
        report_string(walkable, sink, node);
    return walkable_status(walkable);
}
