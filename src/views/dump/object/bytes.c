#include "views/dump/object/bytes.h"

#include "base/quantity.h"
#include "base/unicode.h"
#include "base/writer.h"
#include "languages/text_rules.h"
#include "views/dump/values.h"
#include "views/output_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define BYTES_A_LINE 16
#define PIECE_SIZE (256 * KIB)
#define LONGEST_TEXT (1024 * MIB) /* characters, in a format that has strings of its own */

bool describe_bytes(struct answer *answer, uint32_t node, uint64_t from, uint64_t most,
                    uint64_t most_in_hex)
{
    struct inspector *inspector = &answer->snapshot->interpreter.inspector;
    SCOPED_TEXT struct text text = {0};
    struct array_info array;
    if (!inspect_array(inspector, node, &array) || !is_byte_array(&array) || from >= array.length)
        return true;
    uint64_t length = add_bytes_if_text(inspector, &array, from, most, &text);
    bool is_text = length;
    const uint8_t *next = from + length < array.length
                              ? inspect_bytes(inspector, array.offset + from + length, 1)
                              : NULL;
    uint64_t zeros = is_text && next && !*next ? MIN(array.length - from, most) - length : 0;
    if (!is_text) {
        length = MIN(array.length - from, most_in_hex);
        const uint8_t *bytes = inspect_bytes(inspector, array.offset + from, length);
        for (size_t i = 0; bytes && i < length; i++)
            text_add_bytes(
                &text,
                (char[]){"0123456789abcdef"[bytes[i] >> 4], "0123456789abcdef"[bytes[i] & 15]}, 2);
    }
    return text_check(&text, answer->error) &&
           answer_set(answer, answer->result, "data",
                      json_pack("{sI sI sI ss* ss*}", "from", (json_int_t)from, "zeros",
                                (json_int_t)zeros, "length", (json_int_t)length, "text",
                                is_text ? text_string(&text) : NULL, "hex",
                                is_text ? NULL : text_string(&text)));
}

static void print_hex(struct page *page, const char *hex, uint64_t offset)
{
    for (size_t left = strlen(hex) / 2, count = 0; left; left -= count, offset += count) {
        char characters[BYTES_A_LINE + 1] = "";
        count = MIN(left, BYTES_A_LINE);
        page_printf(page, STYLE_FAINT, "%08" PRIx64 " ", offset);
        for (size_t i = 0; i < BYTES_A_LINE; i++) {
            page_printf(page, STYLE_PLAIN, "%s %.2s", i == BYTES_A_LINE / 2 ? " " : "",
                        i < count ? hex : "  ");
            if (i >= count)
                continue;
            unsigned long byte = strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
            characters[i] = (char)(byte >= ' ' && byte <= '~' ? byte : '.');
            hex += 2;
        }
        page_printf(page, STYLE_ACCENT, "  |%s|", characters);
        page_newline(page);
    }
}

void print_bytes(struct page *page, const json_t *result)
{
    const json_t *data = json_object_get(result, "data");
    uint64_t end = number_at(data, "from") + number_at(data, "length") + number_at(data, "zeros");
    SCOPED_TEXT struct text quoted = {0};
    /* Wrapping would drop its spaces. */
    struct page unwrapped = *page;
    unwrapped.width = 0;
    page_newline(&unwrapped);
    if (json_object_get(data, "text")) {
        add_quoted(&quoted, json_object_get(data, "text"), '"');
        page_write(&unwrapped, STYLE_ACCENT, text_string(&quoted));
        if (number_at(data, "zeros"))
            page_printf(&unwrapped, STYLE_FAINT, " and %s zero%s",
                        readable_count(number_at(data, "zeros")).text,
                        plural(number_at(data, "zeros")));
        page_newline(&unwrapped);
    }
    print_hex(&unwrapped, string_at(data, "hex"), number_at(data, "from"));
    page->failed |= unwrapped.failed || quoted.failed;
    if (end == number_at(result, "length"))
        return;
    page_printf(page, STYLE_FAINT,
                "(%s more; go on with --from %" PRIu64 ", or write them all with --raw -o FILE)",
                readable_count(number_at(result, "length") - end).text, end);
    page_newline(page);
}

static bool write_elements(struct inspector *inspector, const struct array_info *array,
                           struct writer *writer, struct error *error)
{
    uint64_t size = array->length * array->element_size;
    for (uint64_t done = 0; done < size; done += PIECE_SIZE) {
        size_t piece = MIN(size - done, PIECE_SIZE);
        const uint8_t *bytes = inspect_bytes(inspector, array->offset + done, piece);
        if (!bytes)
            return inspector_check(inspector, error);
        if (!writer_add(writer, bytes, piece, error))
            return false;
    }
    return true;
}

/* A text cannot have a NUL, so what lies between them is converted. */
static bool write_piece(const struct text_units *units, const uint8_t *bytes, size_t count,
                        struct writer *writer, struct error *error)
{
    SCOPED_TEXT struct text text = {0};
    for (size_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count &&
               (bytes[end << units->wide] || bytes[(end << units->wide) + units->wide]))
            end++;
        if (units->wide)
            text_add_utf16(&text, bytes + 2 * first, end - first, units->big_endian);
        else
            text_add_latin1(&text, bytes + first, end - first);
        text_add_bytes(&text, "", end < count);
    }
    return text_check(&text, error) &&
           writer_add(writer, text_string(&text), text.chars.count, error);
}

static bool write_units(struct inspector *inspector, const struct text_units *units,
                        struct writer *writer, struct error *error)
{
    for (uint64_t done = 0, count = 0; done < units->count; done += count) {
        count = MIN(units->count - done, PIECE_SIZE);
        const uint8_t *bytes =
            inspect_bytes(inspector, units->offset + (done << units->wide), count << units->wide);
        if (!bytes)
            return inspector_check(inspector, error);
        /* The first half of a pair waits for the second. */
        if (units->wide && done + count < units->count)
            count -= (bytes[2 * count - 1 - units->big_endian] & 0xfc) == 0xd8;
        if (!write_piece(units, bytes, count, writer, error))
            return false;
    }
    return true;
}

static bool write_contents(struct answer *answer, uint32_t node, struct writer *writer)
{
    struct interpreter *interpreter = &answer->snapshot->interpreter;
    struct inspector *inspector = &interpreter->inspector;
    const struct text_rules *rules = interpreter->language->texts;
    SCOPED_TEXT struct text text = {0};
    struct text_units units;
    struct array_info array;
    if (node != NONE && rules && rules->find_units && rules->find_units(inspector, node, &units))
        return write_units(inspector, &units, writer, answer->error);
    if (inspect_array(inspector, node, &array) && array.type != VALUE_REFERENCE &&
        array.offset != NO_CONTENTS)
        return write_elements(inspector, &array, writer, answer->error);
    enum text_extent extent = interpreter->language->add_text(inspector, node, LONGEST_TEXT, &text);
    if (extent == NO_TEXT)
        return fail_as(answer->error, ERROR_NOT_FOUND,
                       "%s: %s is no string or array of numbers whose contents the dump has",
                       answer->file->source.name, answer->request->argument);
    return text_check(&text, answer->error) &&
           (!text.chars.count ||
            writer_add(writer, text.chars.at, text.chars.count, answer->error)) &&
           (extent == WHOLE_TEXT ||
            (answer_set(answer, answer->result, "partial", json_true()) &&
             answer_warn(answer, "the dump has only the beginning of this string")));
}

bool write_raw(struct answer *answer, uint32_t node)
{
    SCOPED(output_file_close) struct output_file file = OUTPUT_FILE_CLOSED;
    if (!output_file_begin(&file, answer, answer->request->output, NULL))
        return false;
    SCOPED(writer_free) struct writer writer = {file.draft.fd, .name = answer->request->output};
    return write_contents(answer, node, &writer) && writer_finish(&writer, answer->error) &&
           output_file_finish(&file, answer) && output_file_publish(&file, answer);
}
