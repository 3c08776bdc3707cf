/* A String's characters are a slice of a char[] up to JDK 6, a whole char[] up to 8, and from 9 a
 * byte[] that is Latin-1 or, if `coder` is 1, UTF-16 in the JVM's own byte order. */
#include "base/unicode.h"
#include "formats/jvm/primitives.h"
#include "languages/java/java.h"
#include "languages/text_rules.h"

#include <string.h>

#define UNITS_AT_ONCE 64

static bool jvm_is_big_endian(struct inspector *inspector)
{
    static const char *const WITNESSES[][2] = {
        {"jdk.internal.misc.UnsafeConstants", "BIG_ENDIAN"},
        {"java.lang.StringUTF16", "HI_BYTE_SHIFT"},
    };
    const struct heap *heap = inspector->heap;
    for (size_t i = 0; i < COUNT_OF(WITNESSES) && !inspector->byte_order; i++) {
        uint32_t type = heap_type_named(heap, WITNESSES[i][0]);
        int64_t value = 0;
        if (type != NONE &&
            inspect_integer(inspector, heap->types.at[type].node, WITNESSES[i][1], &value))
            inspector->byte_order = value ? __ORDER_BIG_ENDIAN__ : __ORDER_LITTLE_ENDIAN__;
    }
    inspector->byte_order = inspector->byte_order ? inspector->byte_order : __ORDER_LITTLE_ENDIAN__;
    return inspector->byte_order == __ORDER_BIG_ENDIAN__;
}

static bool read_part(void *context, const struct field *field)
{
    struct string_parts *parts = context;
    /* The hash is the commonest field that does not matter. */
    if (field->kind != FIELD_INSTANCE || *field->name == 'h')
        return true;
    if (strcmp(field->name, "value") == 0) {
        parts->array = field->target;
    } else if (strcmp(field->name, "coder") == 0) {
        parts->wide = field->value != 0;
    } else if (strcmp(field->name, "count") == 0) {
        parts->count = (uint32_t)field->value;
    } else if (strcmp(field->name, "offset") == 0) {
        /* On ART, whose strings have no `offset`, `count` also holds a flag. */
        parts->first = (uint32_t)field->value;
        parts->sliced = true;
    }
    return true;
}

struct string_parts java_string_parts(struct inspector *inspector, uint32_t node)
{
    struct string_parts parts = {.array = NONE};
    inspect_fields(inspector, node, read_part, &parts);
    return parts;
}

static enum text_form form_of(const struct heap *heap, uint32_t type)
{
    const char *name = heap_type_name(heap, type);
    return strcmp(name, "java.lang.String") == 0 || strcmp(name, "java.lang.StringBuilder") == 0 ||
                   strcmp(name, "java.lang.StringBuffer") == 0
               ? TEXT_IN_ARRAY
               : TEXT_NONE;
}

struct string_parts java_find_characters(struct inspector *inspector, uint32_t node)
{
    const struct heap *heap = inspector->heap;
    if (java_is_a(heap, node, "java.lang.String"))
        return java_string_parts(inspector, node);
    if (!heap_is_object(heap, node) || form_of(heap, heap_type_of(heap, node)) == TEXT_NONE)
        return (struct string_parts){.array = java_is_a(heap, node, "char[]") ? node : NONE};
    struct string_parts parts = java_string_parts(inspector, node);
    parts.sliced = true;
    return parts;
}

static bool find_units(struct inspector *inspector, uint32_t node, struct text_units *units)
{
    struct string_parts characters = java_find_characters(inspector, node);
    struct array_info array;
    if (!inspect_array(inspector, characters.array, &array) ||
        (array.type != JVM_CHAR && array.type != JVM_BYTE) || array.offset == NO_CONTENTS)
        return false;
    bool wide = array.type == JVM_CHAR || characters.wide;
    uint64_t stored = array.type == JVM_BYTE && wide ? array.length / 2 : array.length;
    uint64_t skipped = MIN(characters.first, stored);
    *units =
        (struct text_units){array.offset + (skipped << wide),
                            MIN(characters.sliced ? characters.count : stored, stored - skipped),
                            wide, array.type == JVM_CHAR || (wide && jvm_is_big_endian(inspector))};
    return true;
}

const struct text_rules JAVA_TEXTS = {
    .form_of = form_of, .find_characters = java_find_characters, .find_units = find_units};

enum text_extent java_add_text(struct inspector *inspector, uint32_t node, size_t most,
                               struct text *text)
{
    struct text_units units;
    if (!find_units(inspector, node, &units))
        return NO_TEXT;
    size_t shown = MIN(units.count, most);
    const uint8_t *bytes = inspect_bytes(inspector, units.offset, shown << units.wide);
    if (!bytes)
        return NO_TEXT;
    if (units.wide)
        text_add_utf16(text, bytes, shown, units.big_endian);
    else
        text_add_latin1(text, bytes, shown);
    return shown < units.count ? PARTIAL_TEXT : WHOLE_TEXT;
}

static bool read_units(struct inspector *inspector, const struct text_units *units, uint64_t first,
                       size_t count, uint16_t *into)
{
    const uint8_t *bytes =
        inspect_bytes(inspector, units->offset + (first << units->wide), count << units->wide);
    for (size_t i = 0; bytes && i < count; i++)
        into[i] = (uint16_t)(units->wide ? (bytes[2 * i + !units->big_endian] << 8 |
                                            bytes[2 * i + units->big_endian])
                                         : bytes[i]);
    return bytes;
}

bool java_compare_strings(struct inspector *inspector, uint32_t a, uint32_t b, int *sign)
{
    struct text_units units[2];
    if (!java_is_a(inspector->heap, a, "java.lang.String") ||
        !java_is_a(inspector->heap, b, "java.lang.String") ||
        !find_units(inspector, a, &units[0]) || !find_units(inspector, b, &units[1]))
        return false;
    uint64_t common = MIN(units[0].count, units[1].count);
    *sign = 0;
    for (uint64_t first = 0; first < common && !*sign; first += UNITS_AT_ONCE) {
        uint16_t read[2][UNITS_AT_ONCE];
        size_t count = MIN(common - first, UNITS_AT_ONCE);
        if (!read_units(inspector, &units[0], first, count, read[0]) ||
            !read_units(inspector, &units[1], first, count, read[1]))
            return false;
        for (size_t i = 0; i < count && !*sign; i++)
            *sign = COMPARE(read[0][i], read[1][i]);
    }
    *sign = *sign ? *sign : COMPARE(units[0].count, units[1].count);
    return true;
}
