#include "views/samples.h"

#include "base/bytes.h"
#include "views/objects.h"

#include <inttypes.h>

#define MOST_CHARACTERS 60
#define MOST_NUMBERS 8
#define MOST_REFERENCES 3

static void add_number(enum value_type type, uint64_t bits, unsigned width, struct text *text)
{
    if (type == VALUE_FLOAT) {
        float value;
        memcpy(&value, &(uint32_t){(uint32_t)bits}, sizeof value);
        text_printf(text, "%g", (double)value);
    } else if (type == VALUE_DOUBLE) {
        double value;
        memcpy(&value, &bits, sizeof value);
        text_printf(text, "%g", value);
    } else if (type == VALUE_BOOLEAN) {
        text_add(text, bits ? "true" : "false");
    } else if (type == VALUE_REFERENCE) {
        bits ? text_printf(text, "0x%" PRIx64, bits) : text_add(text, "null");
    } else {
        unsigned spare = type == VALUE_CHAR ? 0 : 64 - 8 * width;
        text_printf(text, "%" PRId64, (int64_t)(bits << spare) >> spare);
    }
}

static void add_array(struct snapshot *snapshot, uint32_t node, const struct array_info *array,
                      struct text *text)
{
    const char *name = spoken_name(snapshot, heap_class_name(&snapshot->heap, node));
    const char *brackets = strchrnul(name, '[');
    text_printf(text, "%.*s[%" PRIu64 "%s", (int)(brackets - name), name, array->length,
                *brackets ? brackets + 1 : "]");
    unsigned width = array_element_size(&snapshot->heap, array->type);
    size_t shown =
        MIN(array->length, array->type == VALUE_REFERENCE ? MOST_REFERENCES : MOST_NUMBERS);
    const uint8_t *bytes =
        inspect_bytes(&snapshot->interpreter.inspector, array->offset, shown * width);
    for (size_t i = 0; bytes && i < shown; i++) {
        text_add(text, i ? ", " : " {");
        add_number(array->type, load_be(bytes + i * width, width), width, text);
    }
    if (shown)
        text_add(text, shown < array->length ? ", ...}" : "}");
}

void add_sample(struct snapshot *snapshot, uint32_t node, struct text *text)
{
    struct interpreter *interpreter = &snapshot->interpreter;
    struct array_info array;
    if (inspect_array(&interpreter->inspector, node, &array) && array.offset != NO_CONTENTS) {
        add_array(snapshot, node, &array, text);
        return;
    }
    text_add(text, "\"");
    enum text_extent extent =
        interpreter->language->add_text(&interpreter->inspector, node, MOST_CHARACTERS, text);
    text_add(text, extent == WHOLE_TEXT ? "\"" : "\"...");
}
