/* Decoding one object's record on demand. */
#include "formats/hprof/state.h"

static const char *const CLASS_LINKS[] = {
    [ENTRY_SUPERCLASS] = "<superclass>",  [ENTRY_LOADER] = "<loader>",
    [ENTRY_SIGNERS] = "<signers>",        [ENTRY_PROTECTION_DOMAIN] = "<protection domain>",
    [ENTRY_CONSTANT] = "<constant pool>",
};

struct visit {
    struct inspector *inspector;
    const struct hprof_state *state;
    field_visitor *visitor;
    void *context;
    bool stopped;
    uint32_t type; /* whose class record is being visited */
    uint32_t statics_seen;
};

static uint32_t span_of(const struct hprof_state *state, uint32_t node, uint32_t guess)
{
    if (node - state->spans.at[guess].first_node < state->spans.at[guess].object_count)
        return guess;
    size_t low = 0;
    for (size_t high = state->spans.count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(state->spans.at[middle].first_node <= node ? &low : &high) = middle;
    }
    return (uint32_t)low;
}

/* Leaves the inspector's cursor at the record's body. */
HOT_INLINE bool find_record(struct inspector *inspector, uint32_t node, struct record *record)
{
    const struct hprof_state *state = inspector->heap->reader_state;
    struct cursor *cursor = &inspector->cursor;
    inspector->last_span = span_of(state, node, inspector->last_span);
    const struct span *span = &state->spans.at[inspector->last_span];
    uint32_t at = MAX(span->first_node, node - node % CHECKPOINT_INTERVAL);
    uint64_t offset =
        span->offset +
        (at == span->first_node ? 0 : state->checkpoints.at[node / CHECKPOINT_INTERVAL]);
    if (inspector->last_node >= at && inspector->last_node <= node) {
        /* Going back to the last record could lose the cursor's window. */
        bool past = inspector->last_node < node && inspector->last_end;
        at = inspector->last_node + past;
        offset = past ? inspector->last_end : inspector->last_offset;
    }
    /* When nodes are asked for in order, the record is mostly a little further in the window. */
    uint64_t ahead = offset - cursor_offset(cursor);
    if (cursor->limit == span->end && ahead < (uint64_t)(cursor->end - cursor->at))
        cursor->at += ahead;
    else
        cursor_seek(cursor, offset, span->end);
    for (;; at += is_object_record(record)) {
        offset = cursor_offset(cursor);
        if (!read_record(cursor, state->id_size, record, &inspector->error))
            return false;
        if (at == node && is_object_record(record))
            break;
        if (!skip_body(cursor, state->id_size, record, &inspector->error))
            return false;
    }
    inspector->last_node = node;
    inspector->last_offset = offset;
    uint64_t end = cursor_offset(cursor) + record->body_size;
    inspector->last_end = record->tag != TAG_CLASS && end <= span->end ? end : 0;
    return true;
}

static uint32_t node_of_id(const struct heap *heap, uint64_t id)
{
    const struct hprof_state *state = heap->reader_state;
    return id ? id_map_get(&state->ids, id) : NONE;
}

static bool id_of_node(struct inspector *inspector, uint32_t node, uint64_t *id)
{
    struct record record = {0};
    bool found = find_record(inspector, node, &record);
    *id = record.id;
    return found;
}

/* Inlined, because a field that is written in parts and then copied whole stalls the processor. */
HOT_INLINE void report(struct visit *visit, struct field field)
{
    if (visit->stopped)
        return;
    bool refers = field.type == VALUE_REFERENCE;
    field.target =
        refers && field.value ? id_map_get(&visit->state->ids, (uint64_t)field.value) : NONE;
    field.strength = field.strength == UNREACHABLE ? STRONG : field.strength;
    visit->stopped = !visit->visitor(visit->context, &field);
}

HOT_INLINE void report_class(struct visit *visit, uint64_t class_id)
{
    if (!visit->inspector->skips_class_link)
        report(visit, (struct field){
                          .kind = FIELD_RUNTIME, .name = CLASS_LINK, .value = (int64_t)class_id});
}

static bool visit_instance(struct visit *visit, const struct record *record)
{
    struct inspector *inspector = visit->inspector;
    const struct heap *heap = inspector->heap;
    const struct hprof_state *state = visit->state;
    uint32_t own = map_get(&state->type_of_class_id, record->class_id);
    for (uint32_t type = own; type != NONE && !visit->stopped; type = heap->types.at[type].super) {
        const struct java_class *class = &state->classes.at[type];
        for (uint32_t i = 0; i < class->field_count && !visit->stopped; i++) {
            uint32_t index = class->first_member + class->static_count + i;
            struct member member = state->members.at[index];
            const uint8_t *bytes = cursor_take(
                &inspector->cursor, value_size(member.type, state->id_size), &inspector->error);
            if (!bytes)
                return false;
            bool refers = member.type == BASIC_OBJECT;
            int64_t id = refers ? (int64_t)load_id(bytes, state->id_size) : 0;
            if (inspector->skips_values && !id)
                continue;
            bool weak = index == class->referent;
            report(visit, (struct field){
                              .kind = FIELD_INSTANCE,
                              .name = heap_name(heap, member.name),
                              .declared_in = type,
                              .type = value_type_of(member.type),
                              .value = refers ? id : load_value(bytes, member.type, state->id_size),
                              .strength = weak ? state->classes.at[own].referent_strength : STRONG,
                          });
        }
    }
    report_class(visit, record->class_id);
    return true;
}

static bool visit_elements(struct visit *visit, const struct record *record)
{
    unsigned id_size = visit->state->id_size;
    for (uint64_t index = 0; index < record->length && !visit->stopped; index++) {
        const uint8_t *bytes =
            cursor_take(&visit->inspector->cursor, id_size, &visit->inspector->error);
        if (!bytes)
            return false;
        int64_t id = (int64_t)load_id(bytes, id_size);
        if (id)
            report(visit, (struct field){.kind = FIELD_ELEMENT, .index = index, .value = id});
    }
    report_class(visit, record->class_id);
    return true;
}

static bool visit_class_entry(void *context, const struct class_entry *entry, struct error *error)
{
    (void)error;
    struct visit *visit = context;
    const struct java_class *class = &visit->state->classes.at[visit->type];
    struct field field = {.type = value_type_of(entry->type), .value = entry->value};
    if (entry->kind == ENTRY_STATIC && visit->statics_seen < class->static_count) {
        uint32_t name = visit->state->members.at[class->first_member + visit->statics_seen++].name;
        field.name = heap_name(visit->inspector->heap, name);
        field.kind = field.name[0] == '<' ? FIELD_RUNTIME : FIELD_STATIC;
        field.declared_in = visit->type;
        report(visit, field);
    } else if (entry->kind <= ENTRY_CONSTANT && entry->type == BASIC_OBJECT && entry->value) {
        field.kind = FIELD_RUNTIME;
        field.name = CLASS_LINKS[entry->kind];
        report(visit, field);
    }
    return true;
}

static bool visit_fields(struct inspector *inspector, uint32_t node, field_visitor *visitor,
                         void *context)
{
    struct visit visit = {inspector, inspector->heap->reader_state, visitor, context, false, 0, 0};
    struct record record = {0};
    if (!find_record(inspector, node, &record))
        return false;
    if (record.tag == TAG_INSTANCE)
        return visit_instance(&visit, &record);
    if (record.tag == TAG_OBJECT_ARRAY)
        return visit_elements(&visit, &record);
    visit.type = heap_type_of_class_object(inspector->heap, node);
    return record.tag != TAG_CLASS || visit.type == NONE ||
           read_class_body(&inspector->cursor, visit.state->id_size, visit_class_entry, &visit,
                           &inspector->error);
}

static bool array_info(struct inspector *inspector, uint32_t node, struct array_info *info)
{
    const struct hprof_state *state = inspector->heap->reader_state;
    struct record record = {0};
    if (!find_record(inspector, node, &record))
        return false;
    bool has_data = record.body_size || !record.length;
    if ((record.tag == TAG_OBJECT_ARRAY || record.tag == TAG_PRIMITIVE_ARRAY) && has_data)
        *info = (struct array_info){value_type_of(record.element_type), record.length,
                                    cursor_offset(&inspector->cursor),
                                    value_size(record.element_type, state->id_size)};
    return true;
}

const struct heap_reader HPROF_READER = {
    .id_prefix = "0x",
    .node_of_id = node_of_id,
    .id_of_node = id_of_node,
    .visit_fields = visit_fields,
    .array_info = array_info,
};
