#include "views/dump/values.h"

#include "base/quantity.h"
#include "base/unicode.h"
#include "heap/redaction.h"
#include "views/dump/objects.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define REFERENCE_TYPE "object"
#define BYTES_IN_PREVIEW 60
#define LONGEST_CHARACTER 4 /* bytes */

/* A binding reports an array's dimensions as numbers named shape[0], shape[1] and so on. */
#define DIMENSION "shape["

/* The fewest digits that read back as the same number. */
static struct readable shortest_digits(double number, bool is_float)
{
    struct readable digits;
    for (int precision = is_float ? FLT_DIG : DBL_DIG; precision <= DBL_DECIMAL_DIG; precision++) {
        snprintf(digits.text, sizeof digits.text, "%.*g", precision, number);
        if (is_float ? strtof(digits.text, NULL) == (float)number
                     : strtod(digits.text, NULL) == number)
            break;
    }
    return digits;
}

static json_t *pack_real(const struct field *field)
{
    double number = field_real(field);
    if (!isfinite(number))
        return json_string(isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
    return json_real(
        strtod(shortest_digits(number, field->type->size == sizeof(float)).text, NULL));
}

static json_t *pack_primitive(const struct field *field)
{
    if (field->type->kind == VALUE_BOOLEAN)
        return json_boolean(field->value);
    if (field->type->kind == VALUE_REAL)
        return pack_real(field);
    if (field->type->kind == VALUE_INTEGER)
        return json_integer(field->value);
    SCOPED_TEXT struct text character = {0};
    text_add_character(&character, (uint32_t)field->value);
    return field->value ? json_string(text_string(&character)) : json_stringn("", 1);
}

/* Where text cannot be taken out, its characters are set to zero. */
static bool was_blanked(struct interpreter *interpreter, const struct text *text)
{
    const char *rest = text_string(text);
    while (starts_with(rest, REPLACEMENT_CHARACTER))
        rest += strlen(REPLACEMENT_CHARACTER);
    return text->chars.count && !*rest &&
           interpreter->language->redaction->was_applied(&interpreter->inspector);
}

static bool describe_contents(struct answer *answer, json_t *row, uint32_t node, size_t longest)
{
    struct interpreter *interpreter = &answer->snapshot->interpreter;
    const struct language *language = interpreter->language;
    struct field inner = {.target = node};
    bool boxed = language->unbox(&interpreter->inspector, node, &inner);
    if (boxed && inner.type != VALUE_REFERENCE)
        return answer_merge(
            answer, row,
            json_pack("{ss so}", "boxed", inner.type->name, "value", pack_primitive(&inner)));
    SCOPED_TEXT struct text text = {0};
    enum text_extent extent =
        language->add_text(&interpreter->inspector, inner.target, longest, &text);
    if (was_blanked(interpreter, &text)) {
        text_clear(&text);
        text_add(&text, REDACTED);
    }
    return extent == NO_TEXT ||
           (text_check(&text, answer->error) &&
            answer_merge(answer, row,
                         json_pack("{ss* ss}", "boxed", boxed ? "name" : NULL, "value",
                                   text_string(&text))) &&
            (extent == WHOLE_TEXT || answer_set(answer, row, "partial", json_true())));
}

bool has_entries(struct interpreter *interpreter, uint32_t node)
{
    SCOPED(entries_free) struct entries none = {0};
    return interpreter->language->list_entries(&interpreter->inspector, node, &none);
}

bool is_byte_array(const struct array_info *array)
{
    return value_is(array->type, VALUE_INTEGER) && array->element_size == 1 &&
           array->offset != NO_CONTENTS;
}

uint64_t add_bytes_if_text(struct inspector *inspector, const struct array_info *array,
                           uint64_t from, uint64_t most, struct text *text)
{
    size_t size = MIN(array->length - from, most);
    const uint8_t *bytes = inspect_bytes(inspector, array->offset + from, size);
    if (!bytes)
        return 0;
    const uint8_t *end = bytes + size;
    while (end > bytes && !end[-1])
        end--;
    bool is_cut = end == bytes + size && from + size < array->length;
    for (const uint8_t *at = bytes; at < end;) {
        const uint8_t *first = at;
        uint32_t character = utf8_next(&at, end);
        if (character == 0xfffd && is_cut && end - first < LONGEST_CHARACTER)
            end = first;
        else if (character == 0xfffd || character == 0x7f ||
                 (character < ' ' && character != '\n' && character != '\r' && character != '\t'))
            return 0;
    }
    text_add_modified_utf8(text, bytes, (size_t)(end - bytes));
    return (uint64_t)(end - bytes);
}

static bool describe_array(struct answer *answer, json_t *row, const struct array_info *array)
{
    SCOPED_TEXT struct text text = {0};
    uint64_t shown = is_byte_array(array) && shows_text(&answer->snapshot->interpreter)
                         ? add_bytes_if_text(&answer->snapshot->interpreter.inspector, array, 0,
                                             BYTES_IN_PREVIEW, &text)
                         : 0;
    if (shown && shown < array->length)
        text_add(&text, "...");
    return answer_set(answer, row, "length", json_integer((json_int_t)array->length)) &&
           answer_set_text(answer, row, "as_text", &text);
}

static bool add_dimension(void *shape, const struct field *field)
{
    if (value_is(field->type, VALUE_INTEGER) && field->name && starts_with(field->name, DIMENSION))
        json_array_append_new(shape, json_integer(field->value));
    return true;
}

static bool describe_shape(struct answer *answer, json_t *row, uint32_t node)
{
    json_auto_t *shape = json_array();
    inspect_fields(&answer->snapshot->interpreter.inspector, node, add_dimension, shape);
    return !json_array_size(shape) || answer_set(answer, row, "shape", json_incref(shape));
}

bool describe_instance(struct answer *answer, json_t *row, uint32_t node, size_t longest)
{
    struct interpreter *interpreter = &answer->snapshot->interpreter;
    if (!describe_object(answer, row, node, heap_type_of(&answer->snapshot->heap, node)) ||
        !describe_contents(answer, row, node, longest))
        return false;
    struct array_info array;
    if (inspect_array(&interpreter->inspector, node, &array))
        return describe_array(answer, row, &array);
    struct collection collection = {0};
    enum role role = role_of_node(interpreter, node);
    if (role == ROLE_PLAIN && answer->snapshot->heap.reader->is_from_binding &&
        shows_text(interpreter) && !describe_shape(answer, row, node))
        return false;
    /* Such as a sublist. */
    bool is_view = role != ROLE_COLLECTION && interpreter->language->builds_collections &&
                   has_entries(interpreter, node);
    if (role == ROLE_COLLECTION || is_view)
        collection = interpreter->language->describe_collection(interpreter, node, false);
    return !collection.size_known ||
           answer_set(answer, row, "entry_count", json_integer((json_int_t)collection.size));
}

bool describe_value(struct answer *answer, json_t *row, const struct field *field, size_t longest)
{
    if (field->type != VALUE_REFERENCE)
        return answer_merge(
            answer, row,
            json_pack("{ss so}", "type", field->type->name, "value", pack_primitive(field)));
    if (field->target == UNRECORDED || (field->target == NONE && field->value))
        return answer_set(answer, row, "type", json_string("unrecorded"));
    if (field->target == NONE)
        return answer_merge(answer, row, json_pack("{ss sn}", "type", "null", "value"));
    return answer_set(answer, row, "type", json_string(REFERENCE_TYPE)) &&
           describe_instance(answer, row, field->target, longest);
}

void add_quoted(struct text *text, const json_t *string, char quote)
{
    static const char SPECIAL[] = "\\\n\r\t"; /* its NUL counts too */
    static const char LETTERS[] = "\\nrt0";
    const char *at = json_is_string(string) ? json_string_value(string) : "";
    text_add_bytes(text, &quote, 1);
    for (const char *end = at + json_string_length(string); at < end; at++) {
        const char *special = strchr(SPECIAL, *at);
        text_add(text, special || *at == quote ? "\\" : "");
        text_add_bytes(text, special ? &LETTERS[special - SPECIAL] : at, 1);
    }
    text_add_bytes(text, &quote, 1);
}

static void add_literal(struct text *text, const json_t *value, const char *type)
{
    if (json_is_integer(value))
        text_printf(text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        text_add(text, shortest_digits(json_real_value(value), false).text);
    else if (!json_is_string(value))
        text_add(text, json_is_null(value) ? "null" : json_is_true(value) ? "true" : "false");
    else if (strcmp(type, REFERENCE_TYPE) == 0 || !*type)
        add_quoted(text, value, '"');
    else if (utf8_prefix_size(json_string_value(value), &(size_t){1}) ==
             strlen(json_string_value(value)))
        add_quoted(text, value, '\'');
    else
        text_add(text, json_string_value(value));
}

void add_shape(struct text *text, const char *lead, const json_t *row)
{
    const json_t *shape = json_object_get(row, "shape");
    for (size_t i = 0; i < json_array_size(shape); i++)
        text_printf(text, "%s%s%s", i ? "" : lead, i ? " x " : "of shape ",
                    readable_count((uint64_t)json_integer_value(json_array_get(shape, i))).text);
}

void compose_value(const json_t *row, struct text *text)
{
    const json_t *value = json_object_get(row, "value");
    const char *boxed = string_at(row, "boxed");
    const char *class_name = string_at(row, "class");
    bool plain_string =
        value && !*boxed && (*class_name == '(' || ends_with(class_name, ".String"));
    if (*class_name && !plain_string)
        text_printf(text, "%s%s", object_name(row), value ? " " : "");
    if (value)
        add_literal(text, value, *boxed ? boxed : string_at(row, "type"));
    if (json_object_get(row, "partial"))
        text_add(text, "...");
    if (!value && json_object_get(row, "length"))
        text_printf(text, " of length %s", readable_count(number_at(row, "length")).text);
    if (json_object_get(row, "as_text")) {
        text_add(text, ", ");
        add_quoted(text, json_object_get(row, "as_text"), '"');
    }
    add_shape(text, " ", row);
    if (json_object_get(row, "entry_count"))
        text_printf(text, " of %s", readable_count(number_at(row, "entry_count")).text);
    if (!value && !*class_name)
        text_add(text, "(not in the dump)");
}
