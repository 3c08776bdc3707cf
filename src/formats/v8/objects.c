/* One node's id, name and edges, from the index, and a string's text, from the file. */
#include "formats/v8/json.h"
#include "formats/v8/state.h"

#include <string.h>

/* A plain object with more edges than this is a dictionary, and its properties are keys. */
#define MOST_FIELDS_OF_A_RECORD 128

/* Further along a line than this, code is minified, and the line alone does not find it.
 * Nor does it find a function that has no name. */
#define LONGEST_WRITTEN_LINE 200

static uint32_t node_of_id(const struct heap *heap, uint64_t id)
{
    const struct v8_state *state = heap->reader_state;
    for (uint32_t node = 0; node < state->id_lows.count; node++)
        if (v8_id_of(state, node) == id)
            return node;
    return NONE;
}

static bool id_of_node(struct inspector *inspector, uint32_t node, uint64_t *id)
{
    *id = v8_id_of(inspector->heap->reader_state, node);
    return true;
}

static struct field field_of(const struct heap *heap, struct ignored_edge edge, bool dictionary)
{
    const struct v8_state *state = heap->reader_state;
    struct field field = {.kind = FIELD_RUNTIME,
                          .declared_in = heap_type_of(heap, edge.from),
                          .target = edge.to,
                          .strength =
                              (edge.kind & (EDGE_NUMBERED - 1)) == EDGE_WEAK ? WEAK : STRONG};
    if (edge.kind == (EDGE_WEAK_MAP | EDGE_NUMBERED)) {
        field.name = "WeakMap value";
    } else if (edge.kind & EDGE_NUMBERED) {
        field.kind = FIELD_ELEMENT;
        field.index = edge.name;
        field.reported_kind = edge.kind == (EDGE_ELEMENT | EDGE_NUMBERED) ? 0 : HF_REF_INTERNAL;
    } else {
        field.name = edge.name ? state->text.at + edge.name : "?";
        field.index = NONE;
        field.reported_kind = edge.kind == EDGE_PROPERTY ? HF_REF_PROPERTY : 0;
        if (edge.kind == EDGE_PROPERTY)
            field.kind =
                dictionary && strcmp(field.name, "__proto__") != 0 ? FIELD_KEY : FIELD_INSTANCE;
        else if (edge.kind == EDGE_KEY)
            field.kind = FIELD_KEY;
        else if (edge.kind == EDGE_CONTEXT && edge.name) /* Bun has nameless ones */
            field.kind = FIELD_VARIABLE;
    }
    return field;
}

static bool visit_fields(struct inspector *inspector, uint32_t node, field_visitor *visit,
                         void *context)
{
    const struct heap *heap = inspector->heap;
    const struct v8_state *state = heap->reader_state;
    struct edge_range edges = graph_edges(&heap->graph, node);
    const char *name = state->text.at + state->node_names.at[node];
    bool dictionary = edges.end - edges.begin > MOST_FIELDS_OF_A_RECORD &&
                      (strcmp(name, "Object") == 0 || strcmp(name, "JSObject") == 0);
    uint32_t wanted = inspector->target_plus_one - 1;
    for (const uint32_t *target = edges.begin; target < edges.end; target++) {
        while (wanted != NONE && *target != wanted && target + 1 < edges.end)
            target++;
        size_t at = (size_t)(target - heap->graph.targets.at);
        struct ignored_edge edge = {node, *target, state->edge_names.at[at],
                                    state->edge_kinds.at[at]};
        struct field field = field_of(heap, edge, dictionary);
        if (!visit(context, &field))
            return true;
    }
    for (size_t i = FIRST_ROW(state->ignored_edges, struct ignored_edge, from, node);
         i < state->ignored_edges.count && state->ignored_edges.at[i].from == node; i++) {
        struct field field = field_of(heap, state->ignored_edges.at[i], dictionary);
        if (!visit(context, &field))
            break;
    }
    return true;
}

static bool array_info(struct inspector *inspector, uint32_t node, struct array_info *info)
{
    (void)inspector, (void)node, (void)info; /* a snapshot has no array's contents */
    return true;
}

static struct node_details details_of(const struct heap *heap, uint32_t node)
{
    const struct v8_state *state = heap->reader_state;
    struct node_details details = {.name = state->text.at + state->node_names.at[node],
                                   .distance = state->distances.at[node] - 1,
                                   .script = NONE};
    if (bitset_has(&state->is_located, node)) {
        size_t at = bitset_rank(&state->is_located, node);
        const struct location *location = &state->locations.at[at];
        details.line = location->line + 1;
        if (state->location_files.count && state->location_files.at[at])
            details.file = state->text.at + state->location_files.at[at];
        details.column =
            details.file || !state->node_names.at[node] || location->column >= LONGEST_WRITTEN_LINE
                ? location->column + 1
                : 0;
        details.script = state->has_script_nodes && location->script ? location->script : NONE;
    }
    return details;
}

static uint32_t declaration_of(const struct heap *heap, uint32_t scope, const char *name)
{
    const struct v8_state *state = heap->reader_state;
    for (size_t i = 0; i < state->declarations.count; i++) {
        const struct declaration *declaration = &state->declarations.at[i];
        if (declaration->context == scope && strcmp(state->text.at + declaration->name, name) == 0)
            return declaration->site;
    }
    return NONE;
}

static uint32_t text_place(const struct heap *heap, uint32_t node)
{
    const struct v8_state *state = heap->reader_state;
    return bitset_has(&state->is_text, node)
               ? state->string_indexes.at[bitset_rank(&state->is_text, node)]
               : NONE;
}

bool v8_read_string(struct inspector *inspector, uint32_t index, size_t most, struct text *text)
{
    const struct v8_state *state = inspector->heap->reader_state;
    struct cursor *cursor = &inspector->cursor;
    uint32_t at = index - index % STRING_CHECKPOINT_INTERVAL;
    uint64_t offset = state->string_checkpoints.at[index / STRING_CHECKPOINT_INTERVAL];
    /* For this reader, the inspector's last record is a string of the table. */
    if (inspector->last_node > at && inspector->last_node <= index) {
        at = inspector->last_node;
        offset = inspector->last_offset;
    }
    cursor_seek(cursor, offset, cursor->source->size);
    for (uint8_t comma = 0; at < index; at++)
        if (!json_read_string(cursor, 0, NULL, &inspector->error) ||
            !json_expect(cursor, ",", &comma, &inspector->error))
            return false;
    inspector->last_node = index;
    inspector->last_offset = cursor_offset(cursor);
    return json_read_string(cursor, most, text, &inspector->error);
}

static bool read_text(struct inspector *inspector, uint32_t node, size_t most, struct text *text,
                      bool *found)
{
    uint32_t index = text_place(inspector->heap, node);
    *found = index != NONE;
    return !*found || v8_read_string(inspector, index, most, text);
}

static bool add_idle_edges(const struct heap *heap, u64_array *pairs, struct error *error)
{
    const struct v8_state *state = heap->reader_state;
    for (size_t i = 0; i < state->ignored_edges.count; i++) {
        const struct ignored_edge *edge = &state->ignored_edges.at[i];
        if (!array_push(pairs, error, pair_key(edge->to, edge->from)))
            return false;
    }
    return true;
}

const struct heap_reader V8_READER = {
    .id_prefix = "@",
    .scans_for_ids = true,
    .keeps_ids = true,
    .node_of_id = node_of_id,
    .id_of_node = id_of_node,
    .visit_fields = visit_fields,
    .array_info = array_info,
    .details_of = details_of,
    .declaration_of = declaration_of,
    .read_text = read_text,
    .text_place = text_place,
    .add_idle_edges = add_idle_edges,
};
