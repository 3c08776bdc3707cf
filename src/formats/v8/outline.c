/* The top level of a snapshot, whose keys may come in any order: where each array lies, and what
 * `snapshot.meta` says that their numbers mean. */
#include "base/unicode.h"
#include "formats/v8/json.h"
#include "formats/v8/reading.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#define LONGEST_KEY 64
#define LARGEST_HEADER (256 * MIB) /* Julia lists every type of the program */

struct meaning {
    const char *name;
    unsigned value;
};

/* Each list ends with the meaning of all other names. */
static const struct meaning NODE_FIELDS[] = {{"type", USE_NODE_TYPE},
                                             {"name", USE_NODE_NAME},
                                             {"id", USE_NODE_ID},
                                             {"self_size", USE_NODE_SIZE},
                                             {"edge_count", USE_EDGE_COUNT},
                                             {"detachedness", USE_DETACHEDNESS},
                                             {"native_size", USE_NATIVE_SIZE},
                                             {"trace_node_id", USE_TRACE_ID},
                                             {NULL, USE_NOTHING}};
static const struct meaning EDGE_FIELDS[] = {{"type", USE_EDGE_TYPE},
                                             {"name_or_index", USE_EDGE_NAME},
                                             {"to_node", USE_EDGE_TARGET},
                                             {NULL, USE_NOTHING}};
static const struct meaning LOCATION_FIELDS[] = {{"object_index", USE_LOCATION_NODE},
                                                 {"line", USE_LOCATION_LINE},
                                                 {"column", USE_LOCATION_COLUMN},
                                                 {"script_id", USE_LOCATION_SCRIPT_ID},
                                                 {"script_object_index", USE_LOCATION_SCRIPT},
                                                 {NULL, USE_NOTHING}};
static const struct meaning NODE_TYPES[] = {
    {"hidden", NODE_HIDDEN},      {"array", NODE_ARRAY},
    {"object", NODE_OBJECT},      {"code", NODE_CODE},
    {"closure", NODE_CLOSURE},    {"regexp", NODE_REGEXP},
    {"native", NODE_NATIVE},      {"synthetic", NODE_SYNTHETIC},
    {"string", NODE_TEXT},        {"concatenated string", NODE_TEXT},
    {"sliced string", NODE_TEXT}, {"slicedstring", NODE_TEXT},
    {"String", NODE_TEXT},        {NULL, NODE_OTHER}};
static const struct meaning EDGE_TYPES[] = {{"context", EDGE_CONTEXT},
                                            {"element", EDGE_ELEMENT | EDGE_NUMBERED},
                                            {"property", EDGE_PROPERTY},
                                            {"internal", EDGE_INTERNAL},
                                            {"hidden", EDGE_HIDDEN | EDGE_NUMBERED},
                                            {"shortcut", EDGE_SHORTCUT},
                                            {"weak", EDGE_WEAK},
                                            {"invisible", EDGE_INVISIBLE},
                                            {NULL, EDGE_OTHER}};

static unsigned meaning_of(const struct meaning *meanings, const json_t *name)
{
    const char *text = json_string_value(name);
    while (meanings->name && !(text && strcmp(meanings->name, text) == 0))
        meanings++;
    return meanings->value;
}

static void read_fields(struct v8_reading *reading, const json_t *fields,
                        const struct meaning *meanings, struct row_table *table)
{
    table->stride = json_array_size(fields) <= MOST_FIELDS ? (uint32_t)json_array_size(fields) : 0;
    for (uint32_t i = 0; i < table->stride; i++) {
        enum field_use use = meaning_of(meanings, json_array_get(fields, i));
        table->uses[i] = reading->has[use] ? USE_NOTHING : use;
        reading->has[use] = true;
    }
}

/* The names that the type field's numbers stand for. */
static const json_t *type_names(const json_t *meta, const char *key, const struct row_table *table,
                                enum field_use use)
{
    uint32_t field = 0;
    while (field < table->stride && table->uses[field] != use)
        field++;
    return json_array_get(json_object_get(meta, key), field);
}

static bool lists(const json_t *names, const char *wanted)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        if (meaning_of((struct meaning[]){{wanted, true}, {NULL, false}}, json_array_get(names, i)))
            return true;
    return false;
}

static bool read_types(struct v8_reading *reading, const json_t *meta, struct error *error)
{
    static const char *const CLASS_NAMES[NODE_OTHER + 1] = {[NODE_HIDDEN] = "(system)",
                                                            [NODE_CODE] = "(compiled code)",
                                                            [NODE_CLOSURE] = "Function",
                                                            [NODE_REGEXP] = "RegExp"};
    const json_t *nodes = type_names(meta, "node_types", &reading->nodes, USE_NODE_TYPE);
    const json_t *edges = type_names(meta, "edge_types", &reading->edges, USE_EDGE_TYPE);
    reading->edge_type_count = (uint32_t)MIN(json_array_size(edges), MOST_EDGE_TYPES);
    reading->dialect = reading->has[USE_NATIVE_SIZE] || lists(nodes, "slicedstring") ? DIALECT_ARKTS
                       : lists(nodes, "jl_task_t")                                   ? DIALECT_JULIA
                                                                                     : DIALECT_V8;
    if (!array_resize(&reading->node_types, MAX(json_array_size(nodes), FEWEST_NODE_TYPES), error))
        return false;
    for (size_t i = 0; i < reading->node_types.count; i++) {
        struct node_type *type = &reading->node_types.at[i];
        const char *name = json_string_value(json_array_get(nodes, i));
        name = name ? name : "undefined";
        type->kind = meaning_of(NODE_TYPES, json_array_get(nodes, i));
        const char *fixed = CLASS_NAMES[type->kind];
        if (!names_intern(&reading->heap->names, name, &type->name, error) ||
            !heap_printf_name(reading->heap, &type->class_name, error, fixed ? "%s" : "(%s)",
                              fixed ? fixed : name))
            return false;
    }
    for (uint32_t i = 0; i < reading->edge_type_count; i++) {
        unsigned kind = meaning_of(EDGE_TYPES, json_array_get(edges, i));
        /* ArkTS and Julia name their hidden edges. */
        bool named = reading->dialect != DIALECT_V8 && kind == (EDGE_HIDDEN | EDGE_NUMBERED);
        reading->edge_kinds[i] = (uint8_t)(named ? EDGE_HIDDEN : kind);
    }
    return true;
}

static bool read_header(struct v8_reading *reading, struct cursor *cursor, struct error *error)
{
    static const enum field_use REQUIRED[] = {USE_NODE_TYPE, USE_NODE_NAME,  USE_NODE_ID,
                                              USE_NODE_SIZE, USE_EDGE_COUNT, USE_EDGE_TYPE,
                                              USE_EDGE_NAME, USE_EDGE_TARGET};
    const struct source *source = cursor->source;
    uint64_t offset = cursor_offset(cursor);
    if (!json_skip_value(cursor, error))
        return false;
    size_t size = cursor_offset(cursor) - offset;
    if (size > LARGEST_HEADER)
        return fail_corrupt(source, offset, error, "`snapshot` is too large to be a header");
    reading->header_offset = offset;
    reading->header_size = size;
    cursor_seek(cursor, offset, source->size);
    const uint8_t *text = cursor_take(cursor, size, error);
    json_error_t problem;
    json_auto_t *header =
        text ? json_loadb((const char *)text, size, JSON_DECODE_ANY, &problem) : NULL;
    if (!header)
        return text &&
               fail_corrupt(source, offset + (unsigned)problem.position, error, "%s", problem.text);

    const json_t *meta = json_object_get(header, "meta");
    read_fields(reading, json_object_get(meta, "node_fields"), NODE_FIELDS, &reading->nodes);
    read_fields(reading, json_object_get(meta, "edge_fields"), EDGE_FIELDS, &reading->edges);
    read_fields(reading, json_object_get(meta, "location_fields"), LOCATION_FIELDS,
                &reading->locations);
    for (size_t i = 0; i < COUNT_OF(REQUIRED); i++)
        if (!reading->has[REQUIRED[i]])
            return fail_corrupt(source, offset, error,
                                "`snapshot.meta` does not list the fields of nodes and edges");
    reading->declared_nodes = (uint64_t)json_integer_value(json_object_get(header, "node_count"));
    reading->declared_edges = (uint64_t)json_integer_value(json_object_get(header, "edge_count"));
    reading->has_traces = reading->has[USE_TRACE_ID] &&
                          json_integer_value(json_object_get(header, "trace_function_count")) > 0;
    json_int_t extra = json_integer_value(json_object_get(header, "extra_native_bytes"));
    reading->heap->totals.bytes_outside_objects = (uint64_t)MIN(MAX(extra, 0), INT64_MAX / 2);
    return (!json_is_true(json_object_get(header, "frozen_copy")) ||
            heap_add_fact(reading->heap, FROZEN_COPY_FACT, NULL, 1, error)) &&
           read_types(reading, meta, error);
}

static bool read_member(struct v8_reading *reading, struct cursor *cursor, struct error *error)
{
    SCOPED_TEXT struct text text = {0};
    uint8_t colon = 0;
    if (!json_read_string(cursor, LONGEST_KEY, &text, error) ||
        !json_expect(cursor, ":", &colon, error))
        return false;
    const char *key = text_string(&text);
    struct row_table *table = strcmp(key, "nodes") == 0       ? &reading->nodes
                              : strcmp(key, "edges") == 0     ? &reading->edges
                              : strcmp(key, "locations") == 0 ? &reading->locations
                                                              : NULL;
    bool is_header = strcmp(key, "snapshot") == 0;
    if (table ? table->numbers.offset != 0 : is_header && reading->nodes.stride)
        return fail_corrupt(cursor->source, cursor_offset(cursor), error, "`%s` comes twice", key);
    if (table)
        return outline_numbers(cursor, &table->numbers, reading->work->threads, error);
    if (is_header)
        return read_header(reading, cursor, error);
    if (strcmp(key, "strings") == 0)
        reading->strings_offset = cursor_offset(cursor);
    else if (strcmp(key, "trace_function_infos") == 0)
        reading->trace_functions_offset = cursor_offset(cursor);
    else if (strcmp(key, "trace_tree") == 0)
        reading->trace_tree_offset = cursor_offset(cursor);
    return json_skip_value(cursor, error);
}

static bool read_members(struct v8_reading *reading, struct cursor *cursor, struct error *error)
{
    uint8_t byte = 0;
    if (!json_expect(cursor, "{", &byte, error) || !json_peek(cursor, &byte, error))
        return false;
    while (byte != '}') {
        if (!read_member(reading, cursor, error) || !json_expect(cursor, ",}", &byte, error))
            return false;
        reading->work->progress.done = cursor_offset(cursor);
    }
    return true;
}

bool v8_read_outline(struct v8_reading *reading, struct error *error)
{
    const struct source *source = reading->heap->source;
    SCOPED(cursor_free) struct cursor cursor;
    cursor_init(&cursor, source);
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (source->head_size >= mark && memcmp(source->head, BYTE_ORDER_MARK, mark) == 0)
        cursor_seek(&cursor, mark, source->size);
    progress_begin(&reading->work->progress, "finding arrays", source->size);
    if (!read_members(reading, &cursor, error) && !cursor.overran)
        return false;

    bool truncated = cursor.overran;
    reading->heap->totals.truncated = truncated;
    if (truncated &&
        (!reading->nodes.stride || reading->nodes.numbers.count < reading->nodes.stride))
        return fail(error,
                    "%s: cut short at offset %" PRIu64 ", before its header and first object",
                    source->name, source->size);
    if (!reading->nodes.stride || !reading->nodes.numbers.count ||
        (!truncated && (!reading->edges.numbers.offset || !reading->strings_offset)))
        return fail(error,
                    "%s: this is JSON, but not a heap snapshot, which has `snapshot`, `nodes`, "
                    "`edges` and `strings`",
                    source->name);
    return true;
}
