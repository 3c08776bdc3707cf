/* The arrays of nodes, edges and locations become columns, on all cores. Sizes come from the arrays
 * themselves, never from the counts in the header. */
#include "formats/v8/reading.h"

#include <inttypes.h>

#define LARGEST_SIZE ((uint64_t)1 << 40)

struct table_worker {
    _Alignas(64) u8_array text;
    u64_array numbers;
};

struct table_pass {
    struct v8_reading *reading;
    const struct row_table *table;
    struct table_worker workers[MAX_THREADS];
};

static void table_pass_free(struct table_pass *pass)
{
    for (size_t i = 0; i < MAX_THREADS; i++) {
        array_free(&pass->workers[i].text);
        array_free(&pass->workers[i].numbers);
    }
}

/* One field of the rows in a piece. */
struct field_run {
    const uint64_t *values;
    size_t stride;
    size_t count;
    uint64_t first_row;
};

/* Stores `expression` for each `value`, and returns what is wrong unless each is `valid`. */
#define STORE(column, member, valid, expression, complaint) \
    do {                                                    \
        __auto_type rows = (column) + run.first_row;        \
        for (size_t i = 0; i < run.count; i++) {            \
            uint64_t value = run.values[i * run.stride];    \
            if (UNLIKELY(!(valid)))                         \
                return complaint;                           \
            rows[i] member = (expression);                  \
        }                                                   \
        return NULL;                                        \
    } while (0)

/* Divides by the stride, many times faster. Exact below 2^58, which is past any file's size. */
HOT_INLINE uint64_t row_of(uint64_t index, uint64_t reciprocal)
{
    return (uint64_t)((unsigned __int128)index * reciprocal >> 64);
}

static const char *store_field(struct v8_reading *reading, enum field_use use, struct field_run run)
{
    static const char *const BAD_NODE = "a reference to a node is not at the start of one";
    struct v8_state *state = reading->state;
    struct graph *graph = &reading->heap->graph;
    const uint64_t stride = reading->nodes.stride;
    const uint64_t reciprocal = UINT64_MAX / stride + 1;
    const uint64_t node_types = reading->node_types.count;
    const uint64_t edge_types = reading->edge_type_count;
    /* A cut file may have lost the nodes that its other arrays refer to. */
    const uint64_t end =
        reading->nodes.numbers.complete ? reading->nodes.rows * stride : UINT64_MAX;
    const uint64_t last = reading->nodes.rows;
    switch (use) {
    case USE_NODE_TYPE:
        for (size_t i = 0; i < run.count; i++)
            reading->node_kinds.at[run.first_row + i] =
                (uint8_t)kind_of_node_type(reading, run.values[i * run.stride]);
        STORE(reading->types.at, , value < node_types, (uint32_t)value,
              "a node's type is not in `meta`");
    case USE_NODE_NAME:
        STORE(state->node_names.at, , value < NONE, (uint32_t)value, "a node's name is no string");
    case USE_NODE_ID:
        for (size_t i = 0; i < run.count; i++)
            if (UNLIKELY(run.values[i * run.stride] >> 32)) {
                state->id_highs.at[run.first_row + i] =
                    (uint32_t)(run.values[i * run.stride] >> 32);
                reading->has_long_ids = true;
            }
        STORE(state->id_lows.at, , true, (uint32_t)value, "");
    case USE_NODE_SIZE:
        STORE(reading->sizes.at, , value < LARGEST_SIZE, value,
              "a node's size is negative, or 1 TiB or more");
    case USE_EDGE_COUNT:
        STORE(graph->first_edge.low.at, , value <= UINT32_MAX, (uint32_t)value,
              "a node has too many edges");
    case USE_DETACHEDNESS:
        STORE(reading->detachedness.at, , true, value & 3, "");
    case USE_EDGE_TYPE:
        STORE(state->edge_kinds.at, , value < edge_types, reading->edge_kinds[value],
              "an edge's type is not in `meta`");
    case USE_EDGE_NAME:
        STORE(state->edge_names.at, , true, (uint32_t)value, "");
    case USE_EDGE_TARGET:
        STORE(graph->targets.at, , value < end && row_of(value, reciprocal) * stride == value,
              row_of(value, reciprocal) < last ? (uint32_t)row_of(value, reciprocal) : 0, BAD_NODE);
    case USE_LOCATION_NODE:
        STORE(state->locations.at, .node, true, (uint32_t)MIN(row_of(value, reciprocal), NONE), "");
    case USE_LOCATION_LINE:
        STORE(state->locations.at, .line, true, (uint32_t)value, "");
    case USE_LOCATION_COLUMN:
        STORE(state->locations.at, .column, true, (uint32_t)value, "");
    case USE_LOCATION_SCRIPT_ID:
        if (state->has_script_nodes)
            return NULL;
        STORE(state->locations.at, .script, true, (uint32_t)value, "");
    case USE_TRACE_ID:
        if (!reading->has_traces)
            return NULL;
        STORE(reading->trace_ids.at, , true, (uint32_t)value, "");
    case USE_LOCATION_SCRIPT:
        STORE(state->locations.at, .script, true,
              row_of(value, reciprocal) < last ? (uint32_t)row_of(value, reciprocal) : 0, "");
    case USE_NATIVE_SIZE:
        for (size_t i = 0; i < run.count; i++)
            if (run.values[i * run.stride])
                reading->native_bytes += run.values[i * run.stride] % LARGEST_SIZE;
        return NULL;
    default:
        return NULL;
    }
}

static bool read_piece(void *context, unsigned worker_number, size_t index, struct error *error)
{
    struct table_pass *pass = context;
    struct table_worker *worker = &pass->workers[worker_number];
    const struct row_table *table = pass->table;
    const struct number_piece *piece = &table->numbers.pieces.at[index];
    const struct source *source = pass->reading->heap->source;
    size_t bad_at = 0;
    if (!array_reserve(&worker->text, piece->size, error) ||
        !array_reserve(&worker->numbers, piece->count, error) ||
        !source_read(source, piece->offset, worker->text.at, piece->size, error))
        return false;
    if (!parse_numbers(ANY_VECTORS, worker->text.at, piece->size, worker->numbers.at, piece->count,
                       &bad_at))
        return fail_corrupt(source, piece->offset + bad_at, error, "a whole number should be here");

    uint64_t end = MIN(piece->first_index + piece->count, table->rows * table->stride);
    for (uint64_t at = piece->first_index; at < MIN(piece->first_index + table->stride, end);
         at++) {
        struct field_run run = {worker->numbers.at + (at - piece->first_index), table->stride,
                                (end - at + table->stride - 1) / table->stride, at / table->stride};
        const char *complaint = store_field(pass->reading, table->uses[at % table->stride], run);
        if (complaint)
            return fail_corrupt(source, piece->offset, error, "in the next %" PRIu32 " bytes, %s",
                                piece->size, complaint);
    }
    progress_advance(&pass->reading->work->progress, piece->count);
    return true;
}

static bool count_rows(struct row_table *table, const struct source *source, struct error *error)
{
    table->rows = table->stride ? table->numbers.count / table->stride : 0;
    return !table->stride || !table->numbers.complete ||
           table->numbers.count % table->stride == 0 ||
           fail_corrupt(source, table->numbers.offset, error,
                        "this array has %" PRIu64 " numbers, which is not whole rows of %" PRIu32,
                        table->numbers.count, table->stride);
}

/* Turns each node's count of edges into where its edges begin. */
static bool sum_edge_counts(struct v8_reading *reading, struct error *error)
{
    struct graph *graph = &reading->heap->graph;
    uint64_t total = 0;
    for (size_t node = 0; node <= reading->nodes.rows; node++) {
        uint32_t count = graph->first_edge.low.at[node];
        if (!ascending_set(&graph->first_edge, node, MIN(total, reading->edges.rows), error))
            return false;
        total += count;
    }
    bool whole = reading->nodes.numbers.complete && reading->edges.numbers.complete;
    if (whole && total != reading->edges.rows)
        return fail_corrupt(reading->heap->source, reading->edges.numbers.offset, error,
                            "the nodes have %" PRIu64 " edges, but this array has %" PRIu64, total,
                            reading->edges.rows);
    graph->targets.count = MIN(total, reading->edges.rows);
    reading->state->edge_names.count = reading->state->edge_kinds.count = graph->targets.count;
    return true;
}

static bool allocate_columns(struct v8_reading *reading, struct error *error)
{
    struct v8_state *state = reading->state;
    struct graph *graph = &reading->heap->graph;
    size_t nodes = reading->nodes.rows;
    size_t edges = reading->edges.rows;
    if (nodes > MAX_NODES - 2)
        return fail(error, "%s: %zu objects are more than the limit of %u",
                    reading->heap->source->name, nodes, MAX_NODES - 2);
    reading->heap->totals.object_count = (uint32_t)nodes;
    state->has_script_nodes = reading->has[USE_LOCATION_SCRIPT];
    /* V8 has further columns, by node and by edge. */
    return heap_expect(2 * (uint64_t)nodes, 3 * (uint64_t)edges, error) &&
           array_resize(&reading->node_kinds, nodes, error) &&
           array_resize(&reading->types, nodes, error) &&
           array_resize(&reading->detachedness, nodes, error) &&
           array_resize(&reading->sizes, nodes, error) &&
           array_resize(&reading->trace_ids, reading->has_traces ? nodes : 0, error) &&
           array_resize(&state->id_lows, nodes, error) &&
           array_resize(&state->id_highs, nodes, error) &&
           array_resize(&state->node_names, nodes, error) &&
           array_resize(&graph->first_edge.low, nodes + 1, error) &&
           array_resize(&graph->targets, edges + 1, error) &&
           array_resize(&state->edge_names, edges + 1, error) &&
           array_resize(&state->edge_kinds, edges + 1, error) &&
           array_resize(&state->locations, reading->locations.rows, error);
}

/* A location's place is its node's rank. Of several for one node, the first stands. */
bool v8_sort_locations(struct v8_reading *reading, struct error *error)
{
    const struct location *locations = reading->state->locations.at;
    size_t count = reading->state->locations.count;
    bitset *located = &reading->state->is_located;
    SCOPED_ARRAY ARRAY(struct location) sorted = {0};
    if (!bitset_init(located, reading->nodes.rows, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (locations[i].node < reading->nodes.rows)
            bitset_add(located, locations[i].node);
    if (!array_resize(&sorted, bitset_count(located), error))
        return false;
    for (size_t i = count; i--;)
        if (locations[i].node < reading->nodes.rows)
            sorted.at[bitset_rank(located, locations[i].node)] = locations[i];
    array_move(&reading->state->locations, &sorted);
    return true;
}

bool v8_read_tables(struct v8_reading *reading, struct error *error)
{
    struct row_table *const tables[] = {&reading->nodes, &reading->edges, &reading->locations};
    uint64_t numbers = 0;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (!count_rows(tables[i], reading->heap->source, error))
            return false;
        numbers += tables[i]->numbers.count;
    }
    if (!allocate_columns(reading, error))
        return false;

    progress_begin(&reading->work->progress, "reading nodes and edges", numbers);
    SCOPED(table_pass_free) struct table_pass pass = {.reading = reading};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        pass.table = tables[i];
        if (tables[i]->rows &&
            !parallel_for(reading->work->threads, tables[i]->numbers.pieces.count, read_piece,
                          &pass, error))
            return false;
    }
    if (!reading->has_long_ids)
        array_free(&reading->state->id_highs);
    return sum_edge_counts(reading, error);
}
