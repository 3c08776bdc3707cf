/* V8's .heapsnapshot, from Node, Chrome, Deno and Electron, and its dialects from ArkTS, Julia and
 * Bun. Sizes, dominators, distances and class names follow Chrome DevTools. */
#include "formats/v8/v8.h"

#include "base/quantity.h"
#include "base/unicode.h"
#include "formats/foreign.h"
#include "formats/v8/reading.h"
#include "formats/v8/redaction.h"
#include "heap/builder.h"

#include <string.h>

#define JSON_SPACE " \t\r\n"

/* V8 keeps 1,024 units of a string, and may write each as an escape. */
#define LONGEST_WRITTEN_STRING (1024 * sizeof "\\u0000")

static bool recognises(const uint8_t *head, size_t size)
{
    size_t at = 0;
    while (at < size && head[at] && strchr(BYTE_ORDER_MARK JSON_SPACE, head[at]))
        at++;
    return at < size && head[at] == '{' && !is_other_json(head, size);
}

static const char *skip_back(const char *first, const char *at, const char *set)
{
    while (at > first && at[-1] && strchr(set, at[-1]))
        at--;
    return at;
}

/* Whether the comma is between two strings or in a run of numbers, as it would not be in prose. */
static bool separates_values(const char *first, const char *comma)
{
    const char *before = skip_back(first, comma, JSON_SPACE);
    const char *after = comma + 1 + strspn(comma + 1, JSON_SPACE);
    if (before > first && before[-1] == '"')
        return *after == '"' || comma[1] == '\n' || before < comma;
    return comma - skip_back(first, comma, "0123456789," JSON_SPACE) >= SHORTEST_DOUBTFUL_END;
}

/* What follows a whole snapshot's last brace is never read. But a line that follows a cut one runs
 * on from its last value, so that file ends at the comma before. */
static bool find_end(const struct source *source, uint64_t *end, struct error *error)
{
    char tail[LONGEST_STRAY_TEXT + LONGEST_WRITTEN_STRING + 1] = "";
    if (!source_find_tail(source, TAIL_ZEROS, end, error))
        return false;
    size_t size = MIN(*end, sizeof tail - 1);
    if (!source_read(source, *end - size, tail, size, error))
        return false;
    if (!size || tail[size - 1] != '\n')
        return true;
    for (const char *at = tail + size - 1; at > tail; at--) {
        const char *before = skip_back(tail, at, *at == '}' ? JSON_SPACE : "");
        if (*at == '}' && before > tail &&
            (before[-1] == ']' || skip_back(tail, tail + size, JSON_SPACE) == at + 1))
            break;
        if (*at == ',' && separates_values(tail, at)) {
            *end -= at[strspn(at, "0123456789," JSON_SPACE)] ? (size_t)(tail + size - at - 1) : 0;
            break;
        }
    }
    return true;
}

static void list_columns(void *context, struct columns *columns)
{
    struct v8_state *state = context;
    columns_add_scalars(columns, &state->from_raw_heap);
    columns_add_scalars(columns, &state->has_script_nodes);
    columns_add(columns, &state->text);
    columns_add(columns, &state->id_lows);
    columns_add(columns, &state->id_highs);
    columns_add(columns, &state->node_names);
    columns_add(columns, &state->distances);
    columns_add(columns, &state->is_located);
    columns_add(columns, &state->locations);
    columns_add(columns, &state->edge_names);
    columns_add(columns, &state->edge_kinds);
    columns_add(columns, &state->ignored_edges);
    columns_add(columns, &state->is_text);
    columns_add(columns, &state->string_indexes);
    columns_add(columns, &state->string_checkpoints);
    columns_add(columns, &state->variable_strings);
    columns_add(columns, &state->location_files);
    columns_add(columns, &state->declarations);
    columns_add(columns, &state->watched_paths);
    columns_add_scalars(columns, &state->watched_fingerprint);
}

static void reading_free(struct v8_reading *reading)
{
    array_free(&reading->nodes.numbers.pieces);
    array_free(&reading->edges.numbers.pieces);
    array_free(&reading->locations.numbers.pieces);
    array_free(&reading->node_types);
    array_free(&reading->node_kinds);
    array_free(&reading->written_edge_names);
    map_free(&reading->group_of_root);
    array_free(&reading->detachedness);
    array_free(&reading->sizes);
    array_free(&reading->types);
    array_free(&reading->trace_ids);
    array_free(&reading->weak_map_tables);
    array_free(&reading->core);
    array_free(&reading->ignored);
    array_free(&reading->ignored_places);
    array_free(&reading->orphans);
}

/* The column of types becomes the column of shapes, each entry just after it is read. */
static bool find_shapes(struct v8_reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    SCOPED(builder_free) struct heap_builder builder = {.heap = heap};
    array_move(&heap->shape_of, &reading->types);
    size_t count = heap->shape_of.count;
    heap->shape_of.count = 0;
    for (size_t node = 0; node < count; node++) {
        uint32_t shape = 0;
        if (!builder_find_shape(&builder, heap->shape_of.at[node], reading->sizes.at[node], &shape,
                                error) ||
            !builder_add_object(&builder, shape, error))
            return false;
    }
    array_free(&reading->sizes);
    return true;
}

typedef bool reading_step(struct v8_reading *reading, struct error *error);

struct stage {
    struct v8_reading *reading;
    reading_step *const *steps;
};

static bool run_step(void *context, unsigned worker, size_t index, struct error *error)
{
    (void)worker;
    const struct stage *stage = context;
    return stage->steps[index](stage->reading, error);
}

static bool run_side_by_side(struct v8_reading *reading, reading_step *const *steps, size_t count,
                             struct error *error)
{
    return parallel_for(reading->work->threads, count, run_step, &(struct stage){reading, steps},
                        error);
}

static bool warn_of_loss(const struct v8_reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    struct readable size = readable_size(heap->source->size);
    if (!reading->nodes.numbers.complete || !reading->edges.numbers.complete)
        return heap_warn(heap, error,
                         "the snapshot is cut short after %s: it has %s of %s objects and %s of %s "
                         "references%s, so roots were inferred for %s objects",
                         size.text, readable_count(reading->nodes.rows).text,
                         readable_count(reading->declared_nodes).text,
                         readable_count(reading->edges.rows).text,
                         readable_count(reading->declared_edges).text,
                         reading->string_count ? "" : ", and all names are missing",
                         readable_count(reading->orphans.count).text);
    return heap_warn(heap, error,
                     "the snapshot is cut short after %s: it has all its objects and references, "
                     "but any names after the first %s are missing",
                     size.text, readable_count(reading->string_count).text);
}

/* Bun reports only some of the references that its collector follows. */
static bool warn_of_missing_edges(const struct v8_reading *reading, struct error *error)
{
    size_t count = reading->orphans.count;
    return reading->dialect != DIALECT_BUN || !count ||
           heap_warn(reading->heap, error,
                     "Bun leaves out some references, such as those from a Map or a Set to its "
                     "entries, so %s object%s no known holder, and what holds them retains more "
                     "than is shown",
                     readable_count(count).text, count == 1 ? " has" : "s have");
}

/* Each of Node's workers has a heap of its own, and leaves only a handle in its parent's. */
static bool warn_of_workers(const struct v8_reading *reading, struct error *error)
{
    uint32_t name = reading->known[NAME_WORKER];
    size_t count = 0;
    for (uint32_t node = 0; name != NONE && node < reading->nodes.rows; node++)
        count += node_is(reading, node, NODE_NATIVE, NAME_WORKER) ||
                 node_is(reading, node, NODE_SYNTHETIC, NAME_WORKER);
    return !count ||
           heap_warn(reading->heap, error,
                     "the heap%s of %s worker thread%s not in this snapshot; holdfast snapshot PID "
                     "writes a file for each, as worker.getHeapSnapshot() does",
                     count == 1 ? "" : "s", readable_count(count).text,
                     count == 1 ? " is" : "s are");
}

static bool describe(const struct v8_reading *reading, struct error *error)
{
    static const char *const WRITERS[] = {[DIALECT_V8] = "V8",
                                          [DIALECT_ARKTS] = "ArkTS",
                                          [DIALECT_JULIA] = "Julia",
                                          [DIALECT_BUN] = "Bun"};
    struct heap *heap = reading->heap;
    return heap_printf_name(heap, &heap->totals.description, error,
                            "%s heap snapshot, %u fields a node", WRITERS[reading->dialect],
                            reading->nodes.stride) &&
           heap_printf_name(heap, &heap->totals.layout, error, "sizes as in Chrome DevTools") &&
           heap_add_fact(heap, "references", NULL, reading->edges.rows, error) &&
           heap_add_fact(heap, "extra_native_bytes", NULL, heap->totals.bytes_outside_objects,
                         error) &&
           (reading->dialect != DIALECT_ARKTS ||
            (heap_add_fact(heap, "format", "arkts", 0, error) &&
             heap_add_fact(heap, "native_bytes", NULL, reading->native_bytes, error))) &&
           warn_of_workers(reading, error) &&
           (heap->totals.truncated ? warn_of_loss(reading, error)
                                   : warn_of_missing_edges(reading, error));
}

/* What V8 itself says only indirectly. Classes are found afterwards, and so take these names. */
static bool complete_names(struct v8_reading *reading, const struct read_options *options,
                           struct error *error)
{
    if (reading->dialect != DIALECT_V8)
        return !options->mapping ||
               heap_warn(reading->heap, error,
                         "--mapping does not apply to this format, and was ignored");
    return v8_name_block_variables(reading, error) && v8_read_traces(reading, error) &&
           v8_apply_source_maps(reading, options->mapping, error);
}

static bool read_v8(struct heap *heap, const struct read_options *options, struct work *work,
                    struct error *error)
{
    /* In each stage the longest come first. */
    static reading_step *const NAMING[] = {v8_read_strings, v8_sort_locations};
    static reading_step *const RULES[] = {v8_find_distances, v8_move_sizes, v8_find_classes};
    static reading_step *const SETTLING[] = {v8_settle_targets, v8_settle_edge_names, find_shapes,
                                             v8_settle_first_edges, v8_settle_edge_kinds};
    SCOPED(reading_free)
    struct v8_reading reading = {.heap = heap, .state = heap->reader_state, .work = work};
    if (!v8_read_outline(&reading, error) || !v8_read_tables(&reading, error) ||
        !run_side_by_side(&reading, NAMING, COUNT_OF(NAMING), error) ||
        (reading.dialect == DIALECT_ARKTS && !v8_translate_arkts(&reading, error)) ||
        !complete_names(&reading, options, error))
        return false;
    progress_begin(&work->progress, "applying DevTools' rules", 0);
    if (!v8_spread_detachedness(&reading, error) ||
        !run_side_by_side(&reading, RULES, COUNT_OF(RULES), error))
        return false;
    v8_weigh_samples(&reading);
    return v8_find_ignored_edges(&reading, error) && v8_set_edges_aside(&reading, error) &&
           run_side_by_side(&reading, SETTLING, COUNT_OF(SETTLING), error) &&
           describe(&reading, error);
}

const struct format V8_FORMAT = {
    .name = "v8",
    .title = "V8 or ArkTS heap snapshot",
    .language = "javascript",
    .recognises = recognises,
    .mark = "\"node_fields\"",
    .find_end = find_end,
    .takes = READ_MAPPING,
    .is_current = v8_is_current,
    .traces_every_object = true,
    .state_size = sizeof(struct v8_state),
    .list_columns = list_columns,
    .reader = &V8_READER,
    .read = read_v8,
    .redact = v8_redact,
};
