#include "views/export/parts.h"

/* DevTools finds the dominators itself, and gets Holdfast's because of three choices:
 *
 * - A reference that Holdfast does not count is written as weak, and one that it does is not.
 * - No node is of the types `hidden` or `array`, whose sizes DevTools moves to their owners.
 * - The root has no shortcuts, which would mark a page's objects for rules of their own.
 *
 * The nodes and the edges are written from a survey, and only long strings are read again. Strings
 * are
 * "", each node's own in order, and then the shared names.
 */
#include "base/quantity.h"
#include "base/unicode.h"
#include "formats/v8/v8.h"
#include "views/export/survey.h"

#include <inttypes.h>

/* As in V8's own snapshots. */
#define LONGEST_STRING 1024

/* Past this DevTools needs gigabytes, which a browser may not give it. */
#define MOST_COMFORTABLE_NODES 10000000

/* So few that their rows nearly always fit a thread's buffer. */
#define NODES_A_TASK 8192

#define NODE_FIELDS 6
#define EDGE_FIELDS 3

enum { NODE_STRING = 2, NODE_OBJECT = 3, NODE_SYNTHETIC = 9 };

static const char META[] =
    "{\"snapshot\":{\"meta\":{"
    "\"node_fields\":[\"type\",\"name\",\"id\",\"self_size\",\"edge_count\",\"detachedness\"],"
    "\"node_types\":[[\"hidden\",\"array\",\"string\",\"object\",\"code\",\"closure\",\"regexp\","
    "\"number\",\"native\",\"synthetic\",\"concatenated string\",\"sliced string\",\"symbol\","
    "\"bigint\",\"object shape\"],\"string\",\"number\",\"number\",\"number\",\"number\"],"
    "\"edge_fields\":[\"type\",\"name_or_index\",\"to_node\"],"
    "\"edge_types\":[[\"context\",\"element\",\"property\",\"internal\",\"hidden\",\"shortcut\","
    "\"weak\"],\"string_or_number\",\"node\"],"
    "\"location_fields\":[\"object_index\",\"script_id\",\"line\",\"column\"]},";

struct conversion {
    struct node_tasks tasks;
    struct field_survey survey;
    size_t first_with_edges; /* a task */
};

static void conversion_free(struct conversion *conversion)
{
    node_tasks_free(&conversion->tasks);
    field_survey_free(&conversion->survey);
}

/* DevTools indexes the fields of all nodes, and of all edges, with 32 bits. */
static bool check_count(struct error *error, uint64_t count, unsigned fields, const char *what)
{
    return count <= UINT32_MAX / fields ||
           fail(error,
                "the heap has %s %s, and DevTools cannot hold more than %s; try --format pprof",
                readable_count(count).text, what, readable_count(UINT32_MAX / fields).text);
}

static struct body notes_between(const struct field_survey *survey, uint64_t begin, uint64_t end)
{
    return body_of(survey->notes.at + begin, end - begin);
}

static bool write_nodes(void *context, unsigned worker, size_t task, struct bulk *bulk,
                        struct error *error)
{
    (void)worker, (void)error;
    const struct conversion *conversion = context;
    const struct heap *heap = conversion->tasks.heap;
    const struct field_survey *survey = &conversion->survey;
    struct task_notes notes = survey->tasks.at[task];
    struct body counts = notes_between(survey, notes.counts, notes.edges);
    struct node_stretch stretch = stretch_of_task(&conversion->tasks, task);
    for (uint32_t node = 0; stretch_next(&stretch, &node);) {
        struct shape shape = heap->shapes.at[heap_shape_of(heap, node)];
        bool is_root = node == stretch.root;
        unsigned type = is_root || !heap_is_object(heap, node) ? NODE_SYNTHETIC
                        : bitset_has(&survey->is_string, node) ? NODE_STRING
                                                               : NODE_OBJECT;
        uint32_t name = is_root ? 0
                        : bitset_has(&survey->has_own_name, node)
                            ? 1 + bitset_rank(&survey->has_own_name, node)
                            : survey->string_of_name.at[survey->name_of_type.at[shape.type]];
        char *at = bulk_room(bulk, NODE_FIELDS * NUMBER_ROOM);
        *at = ',';
        at = put_digit_and(at + !is_root, type, ',');
        at = put_number_and(at, name, ',');
        at = put_number_and(at, exported_number(heap, node), ',');
        at = put_number_and(at, shape.size, ',');
        at = put_number_and(at, body_number(&counts), ',');
        bulk_advance(bulk, put_digit_and(at, 0, '\n'));
    }
    return true;
}

static bool write_edges(void *context, unsigned worker, size_t task, struct bulk *bulk,
                        struct error *error)
{
    (void)worker, (void)error;
    const struct conversion *conversion = context;
    const struct field_survey *survey = &conversion->survey;
    const uint32_t *string_of_name = survey->string_of_name.at;
    struct task_notes notes = survey->tasks.at[task];
    struct body edges = notes_between(survey, notes.edges, notes.own_names);
    struct noted_edge edge = {0};
    for (bool is_first = task == conversion->first_with_edges; body_size(&edges);
         is_first = false) {
        take_noted_edge(&edges, &edge);
        char *at = bulk_room(bulk, EDGE_FIELDS * NUMBER_ROOM);
        *at = ',';
        at = put_digit_and(at + !is_first, edge.type, ',');
        at = put_number_and(at, edge.type == EDGE_ELEMENT ? edge.label : string_of_name[edge.label],
                            ',');
        bulk_advance(bulk, put_number_and(at, (uint64_t)edge.row * NODE_FIELDS, '\n'));
    }
    return true;
}

static void write_string(struct bulk *bulk, struct text *quoted, const char *string)
{
    text_clear(quoted);
    text_add_json_string(quoted, string);
    bulk_add(bulk, ",\n");
    bulk_add_text(bulk, quoted);
}

static bool write_own_names(void *context, unsigned number, size_t task, struct bulk *bulk,
                            struct error *error)
{
    const struct conversion *conversion = context;
    const struct field_survey *survey = &conversion->survey;
    struct node_worker *worker = &conversion->tasks.workers.at[number];
    struct node_stretch stretch = stretch_of_task(&conversion->tasks, task);
    struct body names =
        notes_between(survey, survey->tasks.at[task].own_names, survey->tasks.at[task].end);
    for (size_t word = stretch.next / 32; word * 32 < stretch.end; word++)
        for (uint32_t bits = survey->has_own_name.at[word].bits; bits; bits &= bits - 1) {
            uint32_t node = (uint32_t)word * 32 + (uint32_t)__builtin_ctz(bits);
            struct body noted = body_string(&names);
            if (!body_size(&noted))
                read_own_name(worker, node, bitset_has(&survey->is_string, node), LONGEST_STRING);
            write_string(bulk, &worker->quoted,
                         body_size(&noted) ? (const char *)noted.at : text_string(&worker->text));
        }
    return node_worker_check(worker, error);
}

static bool write_part(struct conversion *conversion, struct bulk *bulk, const char *before,
                       bulk_task *write, struct error *error)
{
    const struct node_tasks *tasks = &conversion->tasks;
    bulk_add(bulk, before);
    bulk_flush(bulk);
    return bulk_for(bulk->spool, (unsigned)tasks->workers.count, tasks->count, write, conversion,
                    error);
}

static bool convert(const struct answer *answer, struct bulk *bulk)
{
    SCOPED(conversion_free) struct conversion conversion = {0};
    SCOPED_TEXT struct text text = {0};
    struct field_survey *survey = &conversion.survey;
    struct error *error = answer->error;
    uint64_t node_count = answer->snapshot->tree.node.count;
    if (!check_count(error, node_count, NODE_FIELDS, "objects") ||
        !node_tasks_init(&conversion.tasks, answer, NODES_A_TASK) ||
        !survey_fields(survey, &conversion.tasks, error) ||
        !check_count(error, survey->edge_count, EDGE_FIELDS, "references"))
        return false;
    for (size_t task = survey->tasks.count; task--;)
        if (survey->tasks.at[task].edges < survey->tasks.at[task].own_names)
            conversion.first_with_edges = task;
    text_printf(&text,
                "%s\"node_count\":%" PRIu64 ",\"edge_count\":%" PRIu64
                ",\"trace_function_count\":0,\"extra_native_bytes\":%" PRIu64 "},\n\"nodes\":[",
                META, node_count, survey->edge_count,
                answer->snapshot->heap.totals.bytes_outside_objects);
    if (!write_part(&conversion, bulk, text_string(&text), write_nodes, error) ||
        !write_part(&conversion, bulk, "],\n\"edges\":[", write_edges, error) ||
        !write_part(&conversion, bulk, "],\n\"locations\":[],\n\"strings\":[\"\"", write_own_names,
                    error))
        return false;
    for (size_t i = 0; i < survey->names.count; i++)
        write_string(bulk, &text, survey->names.at[i].text);
    bulk_add(bulk, "]}\n");
    bulk_flush(bulk);
    return text_check(&text, error);
}

static bool copy_source(const struct source *source, struct bulk *bulk, struct error *error)
{
    for (uint64_t offset = 0, size; offset < source->size && !bulk->spool->cause; offset += size) {
        size = bulk->buffer.count = MIN(bulk->buffer.capacity, source->size - offset);
        if (!source_read(source, offset, bulk->buffer.at, size, error))
            return false;
        bulk_flush(bulk);
    }
    return true;
}

bool export_heapsnapshot(struct answer *answer, FILE *out)
{
    struct snapshot *snapshot = answer->snapshot;
    SCOPED(spool_close) struct spool spool = {0};
    SCOPED(bulk_free) struct bulk bulk = {0};
    if (!begin_bulk_export(answer, out, &spool, &bulk))
        return false;
    /* V8's own says more than the index keeps, but DevTools cannot load one that is cut. */
    bool written = snapshot->file->format == &V8_FORMAT && !snapshot->heap.totals.truncated
                       ? copy_source(&snapshot->file->source, &bulk, answer->error)
                       : convert(answer, &bulk);
    return written && (snapshot->tree.node.count <= MOST_COMFORTABLE_NODES ||
                       answer_warn(answer,
                                   "DevTools needs gigabytes for %s objects, and may give up; "
                                   "--format pprof stays small",
                                   readable_count(tree_reachable(&snapshot->tree).count).text));
}
