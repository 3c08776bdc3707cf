#include "views/export/parts.h"

/* DevTools finds the dominators itself, and gets Holdfast's because of three choices:
 *
 * - A reference that Holdfast does not count is written as weak, and one that it does is not.
 * - No node is of the types `hidden` or `array`, whose sizes DevTools moves to their owners.
 * - The root has no shortcuts, which would mark a page's objects for rules of their own.
 *
 * The header needs the counts, so the heap is read four times: to count, and for the nodes, the
 * edges and the strings. The strings are "", each node's own in order, and then the shared names.
 */
#include "base/quantity.h"
#include "base/unicode.h"
#include "formats/v8/v8.h"
#include "render/bulk.h"

#include <inttypes.h>

/* As in V8's own snapshots. */
#define LONGEST_STRING 1024

/* Past this DevTools needs gigabytes, which a browser may not give it. */
#define MOST_COMFORTABLE_NODES 10000000

#define NODE_FIELDS 6
#define EDGE_FIELDS 3

enum { NODE_STRING = 2, NODE_OBJECT = 3, NODE_SYNTHETIC = 9 };
enum { EDGE_CONTEXT = 0, EDGE_ELEMENT = 1, EDGE_PROPERTY = 2, EDGE_INTERNAL = 3, EDGE_WEAK = 6 };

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
    struct answer *answer;
    struct interpreter *interpreter;
    const struct heap *heap;
    const uint8_t *strength;
    struct bulk bulk;
    const char *separator; /* before the next row */

    /* Sets of nodes. The first two leave out the root, which is written first. */
    bitset written;
    bitset has_own_name;
    bitset is_string;
    bitset is_target; /* of the graph's edges from the node in hand */
    bitset string_types;
    u32_array edge_counts; /* by node */
    uint64_t node_count;
    uint64_t edge_count;
    uint32_t own_names;

    struct map name_indexes; /* by address, since names last as long as the heap */
    ARRAY(const char *) names;
    struct text quoted;
    struct text text;
    uint32_t node;
    uint32_t elements; /* of that node so far */
    uint32_t last_target;
    bool failed;
};

typedef void node_step(struct conversion *conversion);

static void conversion_free(struct conversion *conversion)
{
    bulk_free(&conversion->bulk);
    array_free(&conversion->written);
    array_free(&conversion->has_own_name);
    array_free(&conversion->is_string);
    array_free(&conversion->is_target);
    array_free(&conversion->string_types);
    array_free(&conversion->edge_counts);
    map_free(&conversion->name_indexes);
    array_free(&conversion->names);
    text_free(&conversion->text);
    text_free(&conversion->quoted);
}

static bool for_each_node(struct conversion *conversion, node_step *step)
{
    const struct graph *graph = &conversion->heap->graph;
    struct error *error = conversion->answer->error;
    conversion->separator = "";
    conversion->node = graph->root;
    step(conversion);
    for (uint32_t node = 0; node < graph_node_count(graph) && !conversion->failed; node++) {
        if (node % (1U << 16) == 0 && ferror(conversion->bulk.out))
            break;
        conversion->node = node;
        if (bitset_has(&conversion->written, node))
            step(conversion);
    }
    return !conversion->failed && text_check(&conversion->text, error) &&
           inspector_check(&conversion->interpreter->inspector, error);
}

static void begin_row(struct conversion *conversion)
{
    bulk_add_bytes(&conversion->bulk, ",", *conversion->separator != '\0');
    conversion->separator = ",";
}

static uint32_t index_of_name(struct conversion *conversion, const char *name)
{
    uint32_t index = map_get(&conversion->name_indexes, (uintptr_t)name);
    if (UNLIKELY(index == NONE)) {
        struct error *error = conversion->answer->error;
        index = 1 + conversion->own_names + (uint32_t)conversion->names.count;
        conversion->failed |= !map_put(&conversion->name_indexes, (uintptr_t)name, index, error) ||
                              !array_push(&conversion->names, error, name);
    }
    return index;
}

HOT_INLINE bool is_written(const struct conversion *conversion, uint32_t node)
{
    return node != NONE &&
           (bitset_has(&conversion->written, node) || node == conversion->heap->graph.root);
}

/* The graph leaves out edges to classes that are roots. Nearly every object has one, to its own.
 * DevTools' queue overflows if the root has two edges to one node; roots come sorted by node. */
static bool takes_edge(struct conversion *conversion, const struct field *field)
{
    bool repeats_root = conversion->node == conversion->heap->graph.root &&
                        field->target == conversion->last_target;
    conversion->last_target = field->target;
    return !repeats_root && is_written(conversion, field->target) &&
           (field->kind != FIELD_RUNTIME || bitset_has(&conversion->is_target, field->target) ||
            heap_type_of_class_object(conversion->heap, field->target) == NONE);
}

/* See analysis/dominators/weak_reach.h. */
static bool retains(const struct conversion *conversion, const struct field *field)
{
    if (conversion->strength[field->target] != STRONG)
        return true;
    return conversion->strength[conversion->node] == STRONG &&
           (bitset_has(&conversion->is_target, field->target) ||
            (field->strength == STRONG &&
             heap_type_of_class_object(conversion->heap, field->target) != NONE));
}

static void visit_edges(struct conversion *conversion, field_visitor *visit)
{
    struct edge_range edges = graph_edges(&conversion->heap->graph, conversion->node);
    for (const uint32_t *target = edges.begin; target < edges.end; target++)
        bitset_add(&conversion->is_target, *target);
    conversion->elements = 0;
    conversion->last_target = NONE;
    inspect_fields(&conversion->interpreter->inspector, conversion->node, visit, conversion);
    for (const uint32_t *target = edges.begin; target < edges.end; target++)
        conversion->is_target.at[*target / 32].bits = 0;
}

static bool count_edge(void *context, const struct field *field)
{
    struct conversion *conversion = context;
    bool counts = takes_edge(conversion, field);
    conversion->edge_counts.at[conversion->node] += counts;
    conversion->edge_count += counts;
    return true;
}

static bool read_string(struct conversion *conversion, size_t most)
{
    struct interpreter *interpreter = conversion->interpreter;
    text_clear(&conversion->text);
    return interpreter->language->add_text(&interpreter->inspector, conversion->node, most,
                                           &conversion->text) != NO_TEXT;
}

/* DevTools puts `<class Foo>` and `<class Bar>` in one class, `<class>`, as it does HTML's tags. */
static bool read_label(struct conversion *conversion)
{
    struct interpreter *interpreter = conversion->interpreter;
    bool is_object = heap_is_object(conversion->heap, conversion->node);
    text_clear(&conversion->text);
    text_add_bytes(&conversion->text, "<", is_object);
    interpreter->language->add_label(interpreter, conversion->node, &conversion->text);
    if (conversion->text.chars.count == is_object)
        return false;
    text_add_bytes(&conversion->text, ">", is_object);
    return true;
}

static void survey_node(struct conversion *conversion)
{
    const struct heap *heap = conversion->heap;
    uint32_t node = conversion->node;
    visit_edges(conversion, count_edge);
    if (node == heap->graph.root)
        return;
    if (bitset_has(&conversion->string_types, heap_type_of(heap, node)) &&
        read_string(conversion, 1))
        bitset_add(&conversion->is_string, node);
    if (bitset_has(&conversion->is_string, node) || read_label(conversion))
        bitset_add(&conversion->has_own_name, node);
    if (heap_shallow_size(heap, node) > UINT32_MAX)
        conversion->failed = !fail(conversion->answer->error,
                                   "%s is %s, and DevTools cannot hold an object of 4 GiB or more",
                                   inspect_id(&conversion->interpreter->inspector, node).text,
                                   readable_size(heap_shallow_size(heap, node)).text);
}

/* DevTools indexes the fields of all nodes, and of all edges, with 32 bits. */
static bool check_count(const struct conversion *conversion, uint64_t count, unsigned fields,
                        const char *what)
{
    return count <= UINT32_MAX / fields ||
           fail(conversion->answer->error,
                "the heap has %s %s, and DevTools cannot hold more than %s; try --format pprof",
                readable_count(count).text, what, readable_count(UINT32_MAX / fields).text);
}

static bool survey(struct conversion *conversion)
{
    const struct heap *heap = conversion->heap;
    struct error *error = conversion->answer->error;
    uint32_t count = graph_node_count(&heap->graph);
    conversion->node_count = conversion->answer->snapshot->tree.node.count;
    if (!check_count(conversion, conversion->node_count, NODE_FIELDS, "objects") ||
        !bitset_init(&conversion->written, count, error) ||
        !bitset_init(&conversion->has_own_name, count, error) ||
        !bitset_init(&conversion->is_string, count, error) ||
        !bitset_init(&conversion->is_target, count, error) ||
        !bitset_init(&conversion->string_types, heap->types.count, error) ||
        !array_resize(&conversion->edge_counts, count, error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++)
        if (type_has_text(conversion->interpreter, type))
            bitset_add(&conversion->string_types, type);
    for (uint32_t node = 0; node < count; node++)
        if (conversion->strength[node] != UNREACHABLE && node != heap->graph.root)
            bitset_add(&conversion->written, node);
    bitset_count(&conversion->written);
    if (!for_each_node(conversion, survey_node))
        return false;
    conversion->own_names = bitset_count(&conversion->has_own_name);
    return check_count(conversion, conversion->edge_count, EDGE_FIELDS, "references");
}

static void write_node(struct conversion *conversion)
{
    const struct heap *heap = conversion->heap;
    struct bulk *bulk = &conversion->bulk;
    uint32_t node = conversion->node;
    bool is_root = node == heap->graph.root;
    begin_row(conversion);
    bulk_add_number(bulk,
                    is_root || !heap_is_object(heap, node)     ? NODE_SYNTHETIC
                    : bitset_has(&conversion->is_string, node) ? NODE_STRING
                                                               : NODE_OBJECT,
                    ',');
    bulk_add_number(bulk,
                    is_root ? 0
                    : bitset_has(&conversion->has_own_name, node)
                        ? 1 + bitset_rank(&conversion->has_own_name, node)
                        : index_of_name(conversion, heap_class_name(heap, node)),
                    ',');
    bulk_add_number(bulk, exported_number(heap, node), ',');
    bulk_add_number(bulk, heap_shallow_size(heap, node), ',');
    bulk_add_number(bulk, conversion->edge_counts.at[node], ',');
    bulk_add(bulk, "0\n");
}

static unsigned type_of_edge(const struct field *field)
{
    static const uint8_t TYPES[] = {
        [FIELD_INSTANCE] = EDGE_PROPERTY, [FIELD_STATIC] = EDGE_PROPERTY,
        [FIELD_ELEMENT] = EDGE_ELEMENT,   [FIELD_KEY] = EDGE_PROPERTY,
        [FIELD_VARIABLE] = EDGE_CONTEXT,  [FIELD_RUNTIME] = EDGE_INTERNAL,
        [FIELD_FRAME] = EDGE_INTERNAL,    [FIELD_ROOT] = EDGE_CONTEXT};
    return field->kind == FIELD_ROOT && !field->name ? EDGE_INTERNAL : TYPES[field->kind];
}

static const char *name_of_edge(const struct field *field)
{
    if (field->name)
        return field->name;
    if (field->kind == FIELD_ROOT)
        return field->root_kind;
    return field_kind_name(field->kind);
}

static bool write_edge(void *context, const struct field *field)
{
    struct conversion *conversion = context;
    if (!takes_edge(conversion, field))
        return true;
    struct bulk *bulk = &conversion->bulk;
    unsigned type = retains(conversion, field) ? type_of_edge(field) : EDGE_WEAK;
    uint32_t target = field->target == conversion->heap->graph.root
                          ? 0
                          : 1 + bitset_rank(&conversion->written, field->target);
    begin_row(conversion);
    bulk_add_number(bulk, type, ',');
    if (type == EDGE_ELEMENT)
        bulk_add_number(bulk, field->index < NONE ? field->index : conversion->elements++, ',');
    else
        bulk_add_number(bulk, index_of_name(conversion, name_of_edge(field)), ',');
    bulk_add_number(bulk, (uint64_t)target * NODE_FIELDS, '\n');
    return true;
}

static void write_edges(struct conversion *conversion)
{
    if (conversion->edge_counts.at[conversion->node])
        visit_edges(conversion, write_edge);
}

static void write_string(struct conversion *conversion, const char *string)
{
    text_clear(&conversion->quoted);
    text_add(&conversion->quoted, ",\n");
    text_add_json_string(&conversion->quoted, string);
    bulk_add_text(&conversion->bulk, &conversion->quoted);
}

static void write_own_name(struct conversion *conversion)
{
    if (!bitset_has(&conversion->has_own_name, conversion->node))
        return;
    if (bitset_has(&conversion->is_string, conversion->node))
        read_string(conversion, LONGEST_STRING);
    else
        read_label(conversion);
    write_string(conversion, text_string(&conversion->text));
}

static bool convert(struct conversion *conversion)
{
    struct bulk *bulk = &conversion->bulk;
    fprintf(bulk->out,
            "%s\"node_count\":%" PRIu64 ",\"edge_count\":%" PRIu64
            ",\"trace_function_count\":0,\"extra_native_bytes\":%" PRIu64 "},\n\"nodes\":[",
            META, conversion->node_count, conversion->edge_count,
            conversion->heap->totals.bytes_outside_objects);
    if (!for_each_node(conversion, write_node))
        return false;
    bulk_add(bulk, "],\n\"edges\":[");
    if (!for_each_node(conversion, write_edges))
        return false;
    bulk_add(bulk, "],\n\"locations\":[],\n\"strings\":[\"\"");
    if (!for_each_node(conversion, write_own_name))
        return false;
    for (size_t i = 0; i < conversion->names.count; i++)
        write_string(conversion, conversion->names.at[i]);
    bulk_add(bulk, "]}\n");
    bulk_flush(bulk);
    return text_check(&conversion->quoted, conversion->answer->error);
}

static bool copy_source(const struct source *source, struct bulk *bulk, struct error *error)
{
    for (uint64_t offset = 0, size; offset < source->size && !ferror(bulk->out); offset += size) {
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
    SCOPED(conversion_free)
    struct conversion conversion = {answer, &snapshot->interpreter, &snapshot->heap,
                                    .strength = snapshot->tree.strength.at};
    if (!bulk_open(&conversion.bulk, out, answer->error))
        return false;
    /* V8's own says more than the index keeps, but DevTools cannot load one that is cut. */
    bool written = snapshot->file->format == &V8_FORMAT && !snapshot->heap.totals.truncated
                       ? copy_source(&snapshot->file->source, &conversion.bulk, answer->error)
                       : survey(&conversion) && convert(&conversion);
    return written && (snapshot->tree.node.count <= MOST_COMFORTABLE_NODES ||
                       answer_warn(answer,
                                   "DevTools needs gigabytes for %s objects, and may give up; "
                                   "--format pprof stays small",
                                   readable_count(tree_reachable(&snapshot->tree).count).text));
}
