/* A copy of a Ruby dump with only the members that are known to hold none of the program's data.
 * Strings keep their sizes and lose their text. */
#include "formats/ruby/reading.h"

#define LONGEST_NAME 1024

static const char *const KEPT[] = {
    "address",   "type",       "class",    "memsize",         "references", "shape_id",
    "slot_size", "bytesize",   "capacity", "length",          "size",       "ivars",
    "embedded",  "frozen",     "fstring",  "shared",          "default",    "flags",
    "struct",    "imemo_type", "name",     "real_class_name", "superclass", "singleton",
    "root",      "generation", "id",       "parent_id",       "shape_type", "edge_name",
};

static bool stays(struct slice key, bool keeps_origin)
{
    for (size_t i = 0; i < COUNT_OF(KEPT); i++)
        if (slice_is(key, KEPT[i]))
            return true;
    return keeps_origin &&
           (slice_is(key, "file") || slice_is(key, "line") || slice_is(key, "method"));
}

static bool copy_line(struct redaction *redaction, const struct ruby_line *line, struct text *file,
                      struct error *error)
{
    struct writer *writer = &redaction->writer;
    struct slice rest = line->whole;
    const char *lead = "{";
    text_clear(file);
    ruby_add_string(line->values[KEY_FILE], LONGEST_NAME, file);
    bool keeps_origin = is_from_source(&redaction->evidence, NAME_OF_FILE, text_string(file));
    redaction->tallies[REMOVED_STRINGS] += line->values[KEY_VALUE].at != NULL;
    redaction->tallies[REMOVED_NAME_PARTS] += !keeps_origin;
    redaction->tallies[KEPT_NAMES] += line->values[KEY_NAME].at || line->values[KEY_EDGE_NAME].at;
    bool is_first = writer_offset(writer) == 0;
    for (struct member member; ruby_next_member(&rest, &member);) {
        if (!stays(member.key, keeps_origin))
            continue;
        if (!writer_add_string(writer, lead, error) ||
            !writer_add(writer, member.whole.at, slice_size(member.whole), error))
            return false;
        lead = ", ";
    }
    return text_check(file, error) &&
           writer_add_string(writer, is_first ? ", \"redacted\":true}\n" : "}\n", error);
}

bool ruby_redact(const struct heap *heap, const struct read_options *options,
                 struct redaction *redaction, struct work *work, struct error *error)
{
    (void)options;
    SCOPED(cursor_free) struct cursor cursor = {0};
    SCOPED_TEXT struct text file = {0};
    cursor_init(&cursor, heap->source);
    progress_begin(&work->progress, "writing the copy", heap->source->size);
    for (size_t size = 0; !cursor_at_limit(&cursor); cursor.at += size) {
        struct ruby_line line;
        if (!ruby_need_line(&cursor, 0, &size, error))
            return false;
        struct slice text = {(const char *)cursor.at, (const char *)cursor.at + size};
        /* The copy of a cut dump must look cut too. */
        if (!ruby_trim_line(heap->source, &text)) {
            redaction->tallies[REMOVED_RECORDS]++;
            return writer_add_string(&redaction->writer, "{", error);
        }
        if (text.at != text.end &&
            (!ruby_parse_line(heap->source, text, cursor_offset(&cursor), &line, error) ||
             !copy_line(redaction, &line, &file, error)))
            return false;
        progress_advance(&work->progress, size);
    }
    return true;
}
