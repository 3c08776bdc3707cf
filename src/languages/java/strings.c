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

/* Where the characters are. */
struct characters {
    uint32_t array;
    int64_t first;
    int64_t count;
    int64_t coder;
    bool has_offset;
};

static bool read_member(void *context, const struct field *field)
{
    struct characters *characters = context;
    if (field->kind != FIELD_INSTANCE)
        return true;
    if (strcmp(field->name, "value") == 0) {
        characters->array = field->target;
    } else if (strcmp(field->name, "count") == 0) {
        characters->count = field->value;
    } else if (strcmp(field->name, "coder") == 0) {
        characters->coder = field->value;
    } else if (strcmp(field->name, "offset") == 0) {
        characters->first = field->value;
        characters->has_offset = true;
    }
    return true;
}

static struct characters find_characters(struct inspector *inspector, uint32_t node)
{
    const char *name = node == NONE ? "" : heap_class_name(inspector->heap, node);
    struct characters characters = {strcmp(name, "char[]") == 0 ? node : NONE, .count = INT64_MAX};
    bool is_builder =
        strcmp(name, "java.lang.StringBuilder") == 0 || strcmp(name, "java.lang.StringBuffer") == 0;
    if (is_builder || strcmp(name, "java.lang.String") == 0)
        inspect_fields(inspector, node, read_member, &characters);
    /* On ART, whose strings have no `offset`, `count` also holds a flag. */
    if (!is_builder && !characters.has_offset)
        characters.count = INT64_MAX;
    return characters;
}

enum text_extent java_add_text(struct inspector *inspector, uint32_t node, size_t most,
                               struct text *text)
{
    struct characters characters = find_characters(inspector, node);
    struct array_info array;
    if (!inspect_array(inspector, characters.array, &array) ||
        (array.type != VALUE_CHAR && array.type != VALUE_BYTE) || array.offset == NO_CONTENTS)
        return NO_TEXT;

    bool wide = array.type == VALUE_CHAR || characters.coder == 1;
    bool big_endian = array.type == VALUE_CHAR || (wide && jvm_is_big_endian(inspector));
    uint64_t stored = array.type == VALUE_BYTE && wide ? array.length / 2 : array.length;
    uint64_t skipped = MIN((uint64_t)characters.first, stored);
    uint64_t units = MIN((uint64_t)characters.count, stored - skipped);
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
