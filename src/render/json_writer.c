#include "render/json_writer.h"

#include "base/resident.h"
#include "base/text.h"
#include "render/rows.h"

#include <string.h>

#define BUFFERED (32 * KIB)

struct json_writer {
    FILE *out;
    size_t flags;
    size_t indent;
    struct text pending;
};

static bool flush(struct json_writer *writer)
{
    size_t size = writer->pending.chars.count;
    bool written = !writer->pending.failed &&
                   resident_fwrite(writer->out, text_string(&writer->pending), size);
    writer->pending.chars.count = 0;
    return written;
}

static int add_piece(const char *bytes, size_t size, void *context)
{
    struct json_writer *writer = context;
    text_add_bytes(&writer->pending, bytes, size);
    return writer->pending.chars.count < BUFFERED || flush(writer) ? 0 : -1;
}

static bool add_scalar(struct json_writer *writer, const json_t *value)
{
    return json_dump_callback(value, add_piece, writer,
                              writer->flags | JSON_ENCODE_ANY | JSON_ENSURE_ASCII) == 0;
}

/* Most strings need no escapes, and jansson takes several times as long to find that out. */
static bool add_string(struct json_writer *writer, const char *string, size_t length,
                       const json_t *value)
{
    size_t plain = 0;
    while (string[plain] >= ' ' && string[plain] <= '~' && string[plain] != '"' &&
           string[plain] != '\\')
        plain++;
    if (plain < length) {
        json_auto_t *made = value ? NULL : json_stringn(string, length);
        return add_scalar(writer, value ? value : made);
    }
    return !add_piece("\"", 1, writer) && !add_piece(string, length, writer) &&
           !add_piece("\"", 1, writer);
}

static void begin_line(struct json_writer *writer, unsigned depth)
{
    static const char SPACES[] =
        "\n                                                               ";
    size_t left = depth * writer->indent + 1;
    for (size_t from = 0; writer->indent && left; from = 1) {
        size_t size = MIN(left, strlen(SPACES) - from);
        text_add_bytes(&writer->pending, SPACES + from, size);
        left -= size;
    }
}

static void begin_member(struct json_writer *writer, bool is_first, unsigned depth)
{
    text_add(&writer->pending, is_first ? "" : writer->indent ? "," : ", ");
    begin_line(writer, depth);
}

/* NOLINTNEXTLINE(misc-no-recursion): views limit the depth of their trees */
static bool add_value(struct json_writer *writer, json_t *value, unsigned depth)
{
    if (json_is_string(value))
        return add_string(writer, json_string_value(value), json_string_length(value), value);
    if (!json_is_object(value) && !json_is_array(value))
        return add_scalar(writer, value);
    bool is_empty = true;
    text_add(&writer->pending, json_is_object(value) ? "{" : "[");
    /* A list's source may add later members to the object as its rows end. */
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        const char *key = json_object_iter_key(at);
        begin_member(writer, is_empty, depth + 1);
        is_empty = false;
        if (!add_string(writer, key, strlen(key), NULL) || add_piece(": ", 2, writer) ||
            !add_value(writer, json_object_iter_value(at), depth + 1))
            return false;
    }
    SCOPED_ROWS struct rows rows = {.list = value};
    for (json_t *row; (row = rows_next(&rows)); is_empty = false) {
        begin_member(writer, is_empty, depth + 1);
        if (!add_value(writer, row, depth + 1))
            return false;
    }
    if (!is_empty)
        begin_line(writer, depth);
    return !rows.failed && !add_piece(json_is_object(value) ? "}" : "]", 1, writer);
}

bool write_json(FILE *out, json_t *result, size_t flags)
{
    struct json_writer writer = {out, flags, .indent = flags & JSON_MAX_INDENT};
    bool written = add_value(&writer, result, 0) && !add_piece("\n", 1, &writer) && flush(&writer);
    text_free(&writer.pending);
    return written;
}
