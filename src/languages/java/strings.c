/* A String's characters are a slice of a char[] up to JDK 6, a whole char[] up to 8, and from 9 a
 * byte[] that is Latin-1 or, if `coder` is 1, UTF-16 in the JVM's own byte order. */
#include "base/unicode.h"
#include "languages/java/java.h"

#include <endian.h>
#include <string.h>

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
            inspector->byte_order = value ? BIG_ENDIAN : LITTLE_ENDIAN;
    }
    inspector->byte_order = inspector->byte_order ? inspector->byte_order : LITTLE_ENDIAN;
    return inspector->byte_order == BIG_ENDIAN;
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

struct string_parts java_find_characters(struct inspector *inspector, uint32_t node)
{
    const struct heap *heap = inspector->heap;
    if (java_is_a(heap, node, "java.lang.String"))
        return java_string_parts(inspector, node);
    if (!java_is_a(heap, node, "java.lang.StringBuilder") &&
        !java_is_a(heap, node, "java.lang.StringBuffer"))
        return (struct string_parts){.array = java_is_a(heap, node, "char[]") ? node : NONE};
    struct string_parts parts = java_string_parts(inspector, node);
    parts.sliced = true;
    return parts;
}

enum text_extent java_add_text(struct inspector *inspector, uint32_t node, size_t most,
                               struct text *text)
{
    struct string_parts characters = java_find_characters(inspector, node);
    struct array_info array;
    if (!inspect_array(inspector, characters.array, &array) ||
        (array.type != VALUE_CHAR && array.type != VALUE_BYTE) || array.offset == NO_CONTENTS)
        return NO_TEXT;

    bool wide = array.type == VALUE_CHAR || characters.wide;
    bool big_endian = array.type == VALUE_CHAR || (wide && jvm_is_big_endian(inspector));
    uint64_t stored = array.type == VALUE_BYTE && wide ? array.length / 2 : array.length;
    uint64_t skipped = MIN(characters.first, stored);
    uint64_t units = MIN(characters.sliced ? characters.count : stored, stored - skipped);
    size_t shown = MIN(units, most);
    const uint8_t *bytes =
        inspect_bytes(inspector, array.offset + (skipped << wide), shown << wide);
    if (!bytes)
        return NO_TEXT;
    if (wide)
        text_add_utf16(text, bytes, shown, big_endian);
    else
        text_add_latin1(text, bytes, shown);
    return shown < units ? PARTIAL_TEXT : WHOLE_TEXT;
}
