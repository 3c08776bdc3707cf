/* The allocation stacks of a timeline, which become the heap's samples.
 *
 * `trace_tree` is the tree of calls, as nested arrays of rows: id, function, count, bytes, and an
 * array of callees. A node's `trace_node_id` is the call that made it. `trace_function_infos` has a
 * row for each function, with the line on which it begins: V8 does not record the line of a call.
 * Stacks are an extra, so whatever in them makes no sense is left out. */
#include "formats/v8/json.h"
#include "formats/v8/reading.h"

#define DEEPEST_STACK 64 /* as V8's */
#define LONGEST_NAME 4096

/* The layouts have not changed since V8 first wrote them. */
enum { CALL_ID, CALL_FUNCTION, CALL_COUNT, CALL_BYTES, CALL_FIELDS };
enum { FUNCTION_NAME = 1, FUNCTION_SCRIPT, FUNCTION_LINE = 4, FUNCTION_COLUMN, FUNCTION_FIELDS };

struct call {
    uint32_t caller; /* NONE for the root, which is no function */
    uint32_t function;
    uint32_t origin; /* NONE until an object needs it */
};

struct tracer {
    struct v8_reading *reading;
    struct inspector inspector;
    u32_array functions; /* the rows, end to end */
    ARRAY(struct call) calls;
    struct map call_by_id;
    struct text text;
};

static void tracer_free(struct tracer *tracer)
{
    inspector_free(&tracer->inspector);
    array_free(&tracer->functions);
    array_free(&tracer->calls);
    map_free(&tracer->call_by_id);
    text_free(&tracer->text);
}

/* Takes a bracket, a comma or a number. For a number, `*byte` is its first digit. */
static bool next_token(struct cursor *cursor, uint8_t *byte, uint32_t *number, struct error *error)
{
    if (!json_expect(cursor, "[],-0123456789", byte, error))
        return false;
    *number = *byte == '-' ? 0 : (uint32_t)(*byte - '0');
    while (!strchr("[],", *byte)) {
        if (!cursor_need(cursor, 1, error))
            return false;
        if (*cursor->at < '0' || *cursor->at > '9')
            break;
        *number = (uint32_t)MIN((uint64_t)*number * 10 + (uint64_t)(*cursor->at - '0'), NONE);
        cursor->at++;
    }
    return true;
}

static bool read_functions(struct tracer *tracer, struct cursor *cursor, struct error *error)
{
    uint32_t number = 0;
    cursor_seek(cursor, tracer->reading->trace_functions_offset, cursor->source->size);
    for (uint8_t byte = 0; byte != ']';)
        if (!next_token(cursor, &byte, &number, error) ||
            (!strchr("[],", byte) && !array_push(&tracer->functions, error, number)))
            return false;
    return true;
}

static bool read_calls(struct tracer *tracer, struct cursor *cursor, struct error *error)
{
    uint32_t row[CALL_FIELDS + 1] = {0};
    uint32_t caller = NONE;
    size_t field = 0;
    uint8_t byte = 0;
    cursor_seek(cursor, tracer->reading->trace_tree_offset, cursor->source->size);
    if (!json_expect(cursor, "[", &byte, error))
        return false;
    while (next_token(cursor, &byte, &row[MIN(field, CALL_FIELDS)], error)) {
        if (byte == ']' && caller == NONE)
            return true;
        if (byte == '[') {
            struct call call = {caller, row[CALL_FUNCTION], NONE};
            caller = (uint32_t)tracer->calls.count;
            if (!array_push(&tracer->calls, error, call) ||
                !map_put(&tracer->call_by_id, row[CALL_ID], caller, error))
                return false;
        } else if (byte == ']') {
            caller = tracer->calls.at[caller].caller;
        }
        field = byte == '[' || byte == ']' ? 0 : field + (byte != ',');
    }
    return false;
}

static bool read_name(struct tracer *tracer, uint32_t string, const char *otherwise, uint32_t *name,
                      struct error *error)
{
    struct text *text = &tracer->text;
    text_clear(text);
    if (string < tracer->reading->string_count &&
        !v8_read_string(&tracer->inspector, string, LONGEST_NAME, text))
        return (*error = tracer->inspector.error, false);
    return text_check(text, error) &&
           names_intern(&tracer->reading->heap->names,
                        text->chars.count ? text_string(text) : otherwise, name, error);
}

/* Each function gets the site that has its number. */
static bool add_sites(struct tracer *tracer, struct error *error)
{
    struct v8_reading *reading = tracer->reading;
    for (size_t at = 0; at + FUNCTION_FIELDS <= tracer->functions.count; at += FUNCTION_FIELDS) {
        const uint32_t *row = &tracer->functions.at[at];
        struct site site = {.line = (int32_t)MIN(row[FUNCTION_LINE], INT32_MAX),
                            .column = row[FUNCTION_COLUMN]};
        if (!read_name(tracer, row[FUNCTION_NAME], ANONYMOUS_FUNCTION, &site.method, error) ||
            !read_name(tracer, row[FUNCTION_SCRIPT], "", &site.file, error) ||
            !array_push(&reading->heap->sites, error, site))
            return false;
    }
    return true;
}

static bool add_origin(struct tracer *tracer, struct call *innermost, struct error *error)
{
    struct heap *heap = tracer->reading->heap;
    struct origin origin = {.first_site = (uint32_t)heap->stacks.count};
    const struct call *call = innermost;
    for (unsigned i = 0;
         i < DEEPEST_STACK && call->caller != NONE && call->function < heap->sites.count;
         i++, call = &tracer->calls.at[call->caller]) {
        /* What a built-in such as `push` allocates is its caller's. */
        if (!origin.depth && !heap->sites.at[call->function].file &&
            tracer->calls.at[call->caller].caller != NONE)
            continue;
        if (!array_push(&heap->stacks, error, call->function))
            return false;
        origin.depth++;
    }
    innermost->origin = origin.depth ? (uint32_t)heap->origins.count : NONE;
    return !origin.depth || array_push(&heap->origins, error, origin);
}

bool v8_read_traces(struct v8_reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    if (!reading->trace_functions_offset || !reading->trace_tree_offset || !reading->string_count ||
        !reading->has_traces)
        return true;
    SCOPED(tracer_free) struct tracer tracer = {.reading = reading};
    inspector_init(&tracer.inspector, heap);
    struct cursor *cursor = &tracer.inspector.cursor;
    if (!read_functions(&tracer, cursor, error) || !read_calls(&tracer, cursor, error))
        return cursor->overran;
    if (!add_sites(&tracer, error))
        return false;
    for (uint32_t node = 0; node < reading->nodes.rows; node++) {
        uint32_t index = map_get(&tracer.call_by_id, reading->trace_ids.at[node]);
        if (index == NONE)
            continue;
        struct call *call = &tracer.calls.at[index];
        if ((call->origin == NONE && !add_origin(&tracer, call, error)) ||
            (call->origin != NONE &&
             !array_push(&heap->samples, error, (struct made_object){node, call->origin, 0})))
            return false;
    }
    return true;
}

void v8_weigh_samples(struct v8_reading *reading)
{
    made_objects *samples = &reading->heap->samples;
    for (size_t i = 0; i < samples->count; i++)
        samples->at[i].number = reading->sizes.at[samples->at[i].node];
}
