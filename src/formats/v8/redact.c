/* Writes a snapshot anew from the parts that are understood: its header, nodes, edges, locations
 * and strings. The copy of a file that is cut short ends in the same array.
 *
 * One table holds both names and data, so the nodes and edges are written first, noting what each
 * string is used as, and then each string is kept, cut or emptied. The copy's first string stands
 * for all that were removed, and the others move up by one.
 *
 * ArkTS names a table's slots by strings of digits, which may also be the program's keys. In its
 * copy each string is followed by a twin, which only slots use. */
#include "base/unicode.h"
#include "formats/v8/json.h"
#include "formats/v8/reading.h"
#include "formats/v8/redaction.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#define LONGEST_NUMBER 21 /* with the comma or line break after it */
#define LONGEST_STRING 65535
#define DIGITS "0123456789"
#define LONGEST_PLACEHOLDER 121 /* too long for the name of a class, as any longer key is */

/* Beside the bits for each name_use: the name of one of the engine's own edges. */
#define AS_LINK (1U << NAME_USE_COUNT)
#define AS_SLOT (AS_LINK << 1)

struct snapshot_copy {
    struct redaction *redaction;
    struct heap outlined; /* only for `reading` to put names in */
    struct v8_reading reading;
    struct cursor cursor;
    u64_array numbers;
    ARRAY(uint16_t) uses; /* by string; the last stands for all that the file cannot have */
    u32_array edge_counts;
    bitset tables; /* the nodes that are the engine's arrays */
    bool from_raw_heap;
    const u32_array *variable_strings;
    size_t part; /* the first that is not of an earlier node */

    /* Where the edges have got to. */
    uint32_t next_node;
    uint32_t edges_left;
};

static void snapshot_copy_free(struct snapshot_copy *copy)
{
    array_free(&copy->outlined.names.chars);
    map_free(&copy->outlined.names.by_hash);
    array_free(&copy->reading.nodes.numbers.pieces);
    array_free(&copy->reading.edges.numbers.pieces);
    array_free(&copy->reading.locations.numbers.pieces);
    array_free(&copy->reading.node_types);
    cursor_free(&copy->cursor);
    array_free(&copy->numbers);
    array_free(&copy->uses);
    array_free(&copy->edge_counts);
    array_free(&copy->tables);
}

static bool copy_members(json_t *to, const json_t *from, const char *const *keys)
{
    for (; *keys; keys++) {
        json_t *value = json_object_get(from, *keys);
        if (value && json_object_set(to, *keys, value) != 0)
            return false;
    }
    return true;
}

static bool write_header(struct snapshot_copy *copy, struct error *error)
{
    static const char *const COUNTS[] = {"node_count", "edge_count", "extra_native_bytes",
                                         "frozen_copy", NULL};
    static const char *const LISTS[] = {"node_fields",
                                        "node_types",
                                        "edge_fields",
                                        "edge_types",
                                        "trace_function_info_fields",
                                        "trace_node_fields",
                                        "sample_fields",
                                        "location_fields",
                                        NULL};
    const struct v8_reading *reading = &copy->reading;
    cursor_seek(&copy->cursor, reading->header_offset, copy->cursor.source->size);
    const uint8_t *bytes = cursor_take(&copy->cursor, reading->header_size, error);
    if (!bytes)
        return false;
    json_auto_t *old = json_loadb((const char *)bytes, reading->header_size, 0, NULL);
    json_auto_t *header = json_pack("{s{} si}", "meta", "trace_function_count", 0);
    if (!old || !header || !copy_members(header, old, COUNTS) ||
        !copy_members(json_object_get(header, "meta"), json_object_get(old, "meta"), LISTS))
        return fail_memory(error);
    struct writer *writer = &copy->redaction->writer;
    size_t size = json_dumpb(header, NULL, 0, JSON_COMPACT);
    char *text = writer_add_string(writer, "{\"snapshot\":", error)
                     ? (char *)writer_take(writer, size, error)
                     : NULL;
    return text && (json_dumpb(header, text, size, JSON_COMPACT) || fail_memory(error));
}

/* Returns the string's index in the copy. */
static uint64_t use_string(struct snapshot_copy *copy, uint64_t index, unsigned use)
{
    copy->uses.at[MIN((uint32_t)index, copy->uses.count - 1)] |= (uint16_t)use;
    unsigned copies = copy->reading.dialect == DIALECT_ARKTS ? 2 : 1;
    return (uint64_t)(uint32_t)index * copies + 1 + (use == AS_SLOT);
}

static bool text_stays(struct snapshot_copy *copy, uint32_t node)
{
    const struct kept *kept = &copy->redaction->kept;
    while (copy->part < kept->parts.count && kept->parts.at[copy->part].node < node)
        copy->part++;
    const u32_array *variables = copy->variable_strings;
    size_t variable = array_lower_bound(&variables->raw, sizeof node, 0, node);
    return (copy->part < kept->parts.count && kept->parts.at[copy->part].node == node) ||
           (variable < variables->count && variables->at[variable] == node);
}

/* Changes a row in place. `at` gives the field for each use. */
typedef void row_editor(struct snapshot_copy *copy, uint64_t *row, const uint32_t *at,
                        uint64_t index);

static void edit_node(struct snapshot_copy *copy, uint64_t *row, const uint32_t *at, uint64_t node)
{
    enum node_kind kind = kind_of_node_type(&copy->reading, row[at[USE_NODE_TYPE]]);
    uint64_t *name = &row[at[USE_NODE_NAME]];
    copy->edge_counts.at[node] = (uint32_t)row[at[USE_EDGE_COUNT]];
    if (kind == NODE_ARRAY)
        bitset_add(&copy->tables, (uint32_t)node);
    /* Even a string that equals a name must not be seen to. */
    if (kind == NODE_REGEXP || (kind == NODE_TEXT && !text_stays(copy, (uint32_t)node)))
        *name = 0;
    else
        *name = use_string(copy, *name, 1U << NAME_OF_OBJECT);
}

static void edit_edge(struct snapshot_copy *copy, uint64_t *row, const uint32_t *at, uint64_t edge)
{
    (void)edge;
    while (!copy->edges_left && copy->next_node < copy->edge_counts.count)
        copy->edges_left = copy->edge_counts.at[copy->next_node++];
    copy->edges_left -= copy->edges_left > 0;
    uint32_t node = copy->next_node - 1;
    unsigned kind = copy->reading.edge_kinds[row[at[USE_EDGE_TYPE]] % MOST_EDGE_TYPES];
    uint64_t *name = &row[at[USE_EDGE_NAME]];
    bool is_arkts = copy->reading.dialect == DIALECT_ARKTS;
    if (is_arkts && (kind == EDGE_WEAK || kind == EDGE_PROPERTY) &&
        bitset_has(&copy->tables, node)) {
        /* The translator's weak slots have their indexes, and no names. */
        if (kind == EDGE_PROPERTY || !copy->from_raw_heap)
            *name = use_string(copy, *name, AS_SLOT);
    } else if (kind == EDGE_CONTEXT) {
        *name = use_string(copy, *name, 1U << NAME_OF_VARIABLE);
    } else if (!(kind & EDGE_NUMBERED)) {
        bool is_key =
            kind == EDGE_PROPERTY || kind == EDGE_OTHER || (is_arkts && kind == EDGE_WEAK);
        *name = use_string(copy, *name, is_key ? 1U << NAME_OF_KEY : AS_LINK);
    } else if (kind == (EDGE_ELEMENT | EDGE_NUMBERED) &&
               bitset_has(&copy->redaction->kept.numbered_by_data, node)) {
        *name = copy->edge_counts.at[node] - copy->edges_left - 1;
        copy->redaction->tallies[REMOVED_INDEXES]++;
    }
}

HOT_INLINE uint8_t *print_number(uint8_t *out, uint64_t number)
{
    size_t length = 1;
    for (uint64_t limit = 10; length < LONGEST_NUMBER - 1 && number >= limit; limit *= 10)
        length++;
    for (size_t i = length; i--; number /= 10)
        out[i] = (uint8_t)('0' + number % 10);
    return out + length;
}

static bool write_row(struct writer *writer, const struct row_table *table, const uint64_t *row,
                      bool is_last, struct error *error)
{
    size_t room = (size_t)table->stride * (LONGEST_NUMBER + 1) + 1;
    uint8_t *start = writer_take(writer, room, error);
    uint8_t *out = start;
    if (!start)
        return false;
    for (uint32_t i = 0; i < table->stride; i++) {
        bool negative = (int64_t)row[i] < 0 && table->uses[i] != USE_NODE_ID;
        *out = '-';
        out = print_number(out + negative, negative ? -row[i] : row[i]);
        *out++ = ',';
    }
    out -= is_last;
    *out++ = '\n';
    writer->buffer.count -= room - (size_t)(out - start);
    return true;
}

/* Appends a piece's numbers to those left over from the last. */
static bool read_piece(struct snapshot_copy *copy, const struct number_piece *piece,
                       struct error *error)
{
    size_t before = copy->numbers.count;
    size_t bad_at = 0;
    cursor_seek(&copy->cursor, piece->offset, copy->cursor.source->size);
    const uint8_t *bytes = cursor_take(&copy->cursor, piece->size, error);
    if (!bytes || !array_reserve(&copy->numbers, before + piece->count, error))
        return false;
    copy->numbers.count += piece->count;
    progress_advance(&copy->reading.work->progress, piece->size);
    return parse_numbers(ANY_VECTORS, bytes, piece->size, copy->numbers.at + before, piece->count,
                         &bad_at) ||
           fail_corrupt(copy->cursor.source, piece->offset + bad_at, error,
                        "a whole number should be here");
}

/* `edit` may be NULL. Without it, the fields that the reader has no use for stay too. */
static bool write_table(struct snapshot_copy *copy, const char *lead, const struct row_table *table,
                        row_editor *edit, struct error *error)
{
    struct writer *writer = &copy->redaction->writer;
    uint32_t at[USE_COUNT] = {0};
    for (uint32_t i = 0; i < table->stride; i++)
        at[table->uses[i]] = i;
    if (!writer_add_string(writer, lead, error))
        return false;
    uint64_t index = 0;
    copy->numbers.count = 0;
    for (size_t i = 0; table->stride && i < table->numbers.pieces.count; i++) {
        if (!read_piece(copy, &table->numbers.pieces.at[i], error))
            return false;
        uint64_t *row = copy->numbers.at;
        for (; copy->numbers.count >= table->stride; row += table->stride, index++) {
            copy->numbers.count -= table->stride;
            for (uint32_t field = 0; edit && field < table->stride; field++)
                row[field] = table->uses[field] == USE_NOTHING || table->uses[field] == USE_TRACE_ID
                                 ? 0
                                 : row[field];
            if (edit)
                edit(copy, row, at, index);
            bool is_last =
                table->numbers.complete && (index + 1) * table->stride == table->numbers.count;
            if (!write_row(writer, table, row, is_last, error))
                return false;
        }
        memmove(copy->numbers.at, row, copy->numbers.count * sizeof *row);
    }
    return true;
}

/* The id in the last "@id" that `tail` follows, or 0. */
static uint64_t id_before(const char *name, const char *tail)
{
    uint64_t found = 0;
    for (const char *at = name; (at = strchr(at, '@'));) {
        uint64_t id = 0;
        for (at++; *at >= '0' && *at <= '9'; at++)
            id = id * 10 + (uint64_t)(*at - '0');
        found = starts_with(at, tail) ? id : found;
    }
    return found;
}

/* "N / part of key (K @id) -> value (V @id) pair in WeakMap (table @id)" quotes the key and the
 * value. DevTools needs only its shape and the ids. */
static void add_weak_map_link(struct text *text, const char *name)
{
    text_add_bytes(text, name, strspn(name, DIGITS));
    if (!strstr(name, ") pair in WeakMap (table @")) {
        text_add(text, " / WeakMap");
        return;
    }
    text_printf(text,
                " / part of key (* @%" PRIu64 ") -> value (* @%" PRIu64
                ") pair in WeakMap (table @%" PRIu64 ")",
                id_before(name, ") -> value ("), id_before(name, ") pair in WeakMap ("),
                id_before(name, ")"));
}

/* A placeholder is as long as its key was, since DevTools makes classes of the objects whose first
 * 120 characters of keys agree. */
static void pad_placeholder(struct text *text, const char *key)
{
    size_t length = strlen(key) + (strpbrk(key, ",'\"{}") ? 2 : 0);
    while (text->chars.count < MIN(length, LONGEST_PLACEHOLDER) && !text->failed)
        text_add(text, HIDDEN_NAME);
}

static void add_redacted(struct text *text, const char *string, unsigned uses,
                         struct redaction *redaction)
{
    if ((uses & AS_LINK) && (strstr(string, "part of key (") || strstr(string, " in WeakMap"))) {
        add_weak_map_link(text, string);
        redaction->tallies[REMOVED_NAME_PARTS]++;
    } else if (uses & AS_LINK) {
        text_add(text, string);
        redaction->tallies[KEPT_NAMES]++;
    } else if (redaction_add_name(redaction, text, uses, string) && (uses & 1U << NAME_OF_KEY)) {
        pad_placeholder(text, string);
    }
}

static bool write_string(struct writer *writer, const struct text *text, struct error *error)
{
    SCOPED_TEXT struct text quoted = {0};
    text_add(&quoted, ",\n");
    text_add_json_string(&quoted, text_string(text));
    return text_check(text, error) && text_check(&quoted, error) &&
           writer_add_string(writer, text_string(&quoted), error);
}

static bool write_strings(struct snapshot_copy *copy, struct error *error)
{
    struct redaction *redaction = copy->redaction;
    struct cursor *cursor = &copy->cursor;
    SCOPED_TEXT struct text string = {0};
    SCOPED_TEXT struct text redacted = {0};
    uint8_t byte = 0;
    cursor_seek(cursor, copy->reading.strings_offset, cursor->source->size);
    if (!json_expect(cursor, "[", &byte, error) || !json_peek(cursor, &byte, error) ||
        !writer_add_string(&redaction->writer, "],\n\"strings\":[\"" REDACTED "\"", error))
        return false;
    for (size_t index = 0; byte != ']'; index++) {
        unsigned uses = copy->uses.at[MIN(index, copy->uses.count - 1)];
        text_clear(&string);
        text_clear(&redacted);
        if (!json_read_string(cursor, LONGEST_STRING, uses ? &string : NULL, error))
            return false;
        const char *own = text_string(&string);
        bool is_arkts = copy->reading.dialect == DIALECT_ARKTS;
        bool is_word = is_arkts && v8_is_arkts_word(own);
        if (uses & ~AS_SLOT)
            add_redacted(&redacted, own, is_word ? AS_LINK : uses & ~AS_SLOT, redaction);
        redaction->tallies[REMOVED_STRINGS] += !uses;
        if (!(uses & AS_SLOT) || (!is_word && own[strspn(own, DIGITS)]))
            text_clear(&string);
        if (!write_string(&redaction->writer, &redacted, error) ||
            (is_arkts && !write_string(&redaction->writer, &string, error)) ||
            !json_expect(cursor, ",]", &byte, error))
            return false;
    }
    return writer_add_string(&redaction->writer, copy->outlined.totals.truncated ? "]" : "]}\n",
                             error);
}

bool v8_redact(const struct heap *heap, const struct read_options *options,
               struct redaction *redaction, struct work *work, struct error *error)
{
    /* DevTools looks for these, in this order. */
    static const char BEFORE_LOCATIONS[] =
        "],\n\"trace_function_infos\":[],\n\"trace_tree\":[],\n\"samples\":[],\n\"locations\":[";
    (void)options;
    const struct source *source = heap->source;
    SCOPED(snapshot_copy_free)
    struct snapshot_copy copy = {.redaction = redaction, .outlined.source = source};
    const struct v8_state *state = heap->reader_state;
    copy.from_raw_heap = state->from_raw_heap;
    copy.variable_strings = &state->variable_strings;
    struct v8_reading *reading = &copy.reading;
    *reading = (struct v8_reading){.heap = &copy.outlined, .work = work};
    cursor_init(&copy.cursor, source);
    if (!v8_read_outline(reading, error))
        return false;

    /* Each string takes at least three bytes of the file. */
    size_t most = reading->strings_offset ? (source->size - reading->strings_offset) / 3 : 0;
    progress_begin(&work->progress, "writing the copy", source->size);
    if (!array_resize(&copy.uses, most + 1, error) ||
        !array_resize(&copy.edge_counts, reading->nodes.numbers.count / reading->nodes.stride,
                      error) ||
        !bitset_init(&copy.tables, copy.edge_counts.count, error) || !write_header(&copy, error) ||
        !write_table(&copy, ",\n\"nodes\":[", &reading->nodes, edit_node, error))
        return false;
    if (!reading->nodes.numbers.complete)
        return true;
    if (!write_table(&copy, "],\n\"edges\":[", &reading->edges, edit_edge, error))
        return false;
    if (!reading->edges.numbers.complete)
        return true;
    if (!write_table(&copy, BEFORE_LOCATIONS, &reading->locations, NULL, error))
        return false;
    bool locations_cut = reading->locations.numbers.offset && !reading->locations.numbers.complete;
    return locations_cut || !reading->strings_offset || write_strings(&copy, error) ||
           copy.cursor.overran;
}
