/* A String's characters are a slice of a char[] up to JDK 6, a whole char[] up to 8, and from 9 a
 * byte[] that is Latin-1 or, if `coder` is 1, UTF-16 in the JVM's own byte order. */
#include "base/unicode.h"
#include "languages/java/java.h"

static bool jvm_is_big_endian(struct inspector *inspector)
{
    static const char *const WITNESSES[][2] = {
        {"jdk.internal.misc.UnsafeConstants", "BIG_ENDIAN"},
        {"java.lang.StringUTF16", "HI_BYTE_SHIFT"},
    };
    const struct heap *heap = inspector->heap;
    for (size_t i = 0; i < COUNT_OF(WITNESSES); i++) {
        uint32_t type = heap_type_named(heap, WITNESSES[i][0]);
        int64_t value = 0;
        if (type != NONE &&
            inspect_integer(inspector, heap->types.at[type].node, WITNESSES[i][1], &value))
            return value != 0;
    }
    return false;
}

bool java_add_string(struct inspector *inspector, uint32_t node, size_t most, struct text *text)
{
    struct array_info array;
    int64_t first = 0;
    int64_t length = INT64_MAX;
    int64_t coder = 0;
    if (!inspect_array(inspector, node, &array)) {
        if (!inspect_array(inspector, inspect_reference(inspector, node, "value"), &array))
            return false;
        /* On ART, which has no `offset`, `count` also holds a flag. */
        if (inspect_integer(inspector, node, "offset", &first))
            inspect_integer(inspector, node, "count", &length);
        inspect_integer(inspector, node, "coder", &coder);
    }
    if ((array.type != VALUE_CHAR && array.type != VALUE_BYTE) || array.offset == NO_CONTENTS)
        return false;

    bool wide = array.type == VALUE_CHAR || coder == 1;
    bool big_endian = array.type == VALUE_CHAR || (wide && jvm_is_big_endian(inspector));
    uint64_t stored = array.type == VALUE_BYTE && wide ? array.length / 2 : array.length;
    uint64_t skipped = MIN((uint64_t)first, stored);
    uint64_t units = MIN((uint64_t)length, stored - skipped);
    size_t shown = MIN(units, most);
    const uint8_t *bytes =
        inspect_bytes(inspector, array.offset + (skipped << wide), shown << wide);
    if (!bytes)
        return false;
    if (wide)
        text_add_utf16(text, bytes, shown, big_endian);
    else
        text_add_latin1(text, bytes, shown);
    if (shown < units)
        text_add(text, "...");
    return true;
}
