/* Decoding one object's records on demand. It reports the same references as edges.c. */
#include "base/unicode.h"
#include "formats/recording/records.h"

struct object_reader {
    const struct heap *heap;
    const struct hfr_state *state;
    struct record_reader records;
    uint32_t node;
    struct object_record object;
};

static bool open_object(struct object_reader *reader, struct inspector *inspector, uint32_t node)
{
    const struct hfr_state *state = inspector->heap->reader_state;
    uint64_t offset = packed_get(&state->offsets, node);
    *reader = (struct object_reader){inspector->heap, state,
                                     record_reader_at(state, &inspector->cursor, offset,
                                                      inspector->last_span, &inspector->error),
                                     .node = node};
    inspector->last_span = (uint32_t)reader->records.part;
    struct heap_record record;
    if (!record_reader_next(&reader->records, &record))
        return false;
    reader->object = decode_object(state, &record.body);
    return true;
}

HOT_INLINE bool next_of_object(struct object_reader *reader, struct heap_record *record)
{
    return record_reader_next(&reader->records, record) && record->kind != HFR_HEAP_OBJECT;
}

/* Leaves the record's kind 0 if the object has none of that kind. */
static bool find_record(struct inspector *inspector, uint32_t node, enum hfr_heap_record kind,
                        struct heap_record *record)
{
    struct object_reader reader;
    if (!open_object(&reader, inspector, node))
        return false;
    while (next_of_object(&reader, record))
        if (record->kind == kind)
            return true;
    record->kind = 0;
    return !reader.records.failed;
}

static uint32_t node_of_id(const struct heap *heap, uint64_t id)
{
    const struct hfr_state *state = heap->reader_state;
    return id_map_get(&state->ids, id);
}

static bool id_of_node(struct inspector *inspector, uint32_t node, uint64_t *id)
{
    struct object_reader reader;
    bool opened = open_object(&reader, inspector, node);
    *id = reader.object.id;
    return opened;
}

static bool length_of(struct inspector *inspector, uint32_t node, int64_t *length)
{
    struct object_reader reader;
    bool opened = open_object(&reader, inspector, node);
    *length = reader.object.length;
    return opened;
}

static uint32_t declaring_type(const struct object_reader *reader, const struct slot *slot)
{
    const struct heap *heap = reader->heap;
    uint32_t class = slot->declared_in                   ? node_of_id(heap, slot->declared_in)
                     : slot->kind == HF_REF_STATIC_FIELD ? reader->node
                                                         : NONE;
    uint32_t type = class == NONE ? NONE : heap_type_of_class_object(heap, class);
    return type == NONE ? heap_type_of(heap, reader->node) : type;
}

/* In the words that the other formats use for them. */
static const char *name_of_link(uint32_t kind)
{
    switch (kind) {
    case HF_REF_CLASS:
        return CLASS_LINK;
    case HF_REF_LOADER:
        return "<loader>";
    case HF_REF_SIGNERS:
        return "<signers>";
    case HF_REF_PROTECTION_DOMAIN:
        return "<protection domain>";
    case HF_REF_INTERFACE:
        return "<interface>";
    case HF_REF_CONSTANT_POOL:
        return "<constant pool>";
    case HF_REF_SUPERCLASS:
        return "<superclass>";
    case HF_REF_KEY:
        return "<key>";
    default:
        return "<internal>";
    }
}

/* A property's name is data in a collection, and the program's own word anywhere else. */
static enum field_kind field_kind_of(const struct slot *slot, hf_role holder)
{
    switch (slot->kind) {
    case HF_REF_FIELD:
        return FIELD_INSTANCE;
    case HF_REF_STATIC_FIELD:
        return FIELD_STATIC;
    case HF_REF_ARRAY_ELEMENT:
        return FIELD_ELEMENT;
    case HF_REF_PROPERTY:
        if (!slot->name)
            return FIELD_ELEMENT;
        return holder == HF_ROLE_MAP || holder == HF_ROLE_SEQUENCE ? FIELD_KEY : FIELD_INSTANCE;
    case HF_REF_CELL:
    case HF_REF_UPVALUE:
    case HF_ROOT_STACK_LOCAL:
        return FIELD_VARIABLE;
    default:
        return FIELD_RUNTIME;
    }
}

HOT_INLINE struct field field_in(const struct object_reader *reader, const struct slot *slot)
{
    struct field field = {.kind = field_kind_of(slot, reader->object.role),
                          .reported_kind = slot->kind,
                          .declared_in = declaring_type(reader, slot),
                          .index = slot->index,
                          .target = NONE,
                          .strength = STRONG};
    if (field.kind != FIELD_ELEMENT)
        field.name = slot->name                    ? heap_name(reader->heap, slot->name)
                     : field.kind == FIELD_RUNTIME ? name_of_link(slot->kind)
                                                   : UNNAMED_FIELD;
    return field;
}

/* False if the record is no field of the object. */
static bool decode_field(const struct object_reader *reader, struct heap_record *record,
                         bool in_frame, struct field *field)
{
    if (record->kind == HFR_HEAP_EDGE) {
        struct edge_record edge = decode_edge(reader->state, &record->body, reader->object.id);
        *field = field_in(reader, &edge.slot);
        field->value = (int64_t)edge.target;
        field->target = node_of_id(reader->heap, edge.target);
        field->strength = edge.strength;
        return !(in_frame && is_local(&edge)) &&
               (field->target != NONE || field->kind != FIELD_ELEMENT);
    }
    if (record->kind != HFR_HEAP_FIELD)
        return false;
    struct number_record number = decode_number(reader->state, &record->body);
    *field = field_in(reader, &number.slot);
    field->type = number.type;
    field->value = number.value;
    return number.type != VALUE_REFERENCE;
}

/* Far quicker than decoding it, which in a large map misses the cache for each entry. */
HOT_INLINE bool leads_to(const struct object_reader *reader, struct heap_record record, uint64_t id)
{
    return record.kind == HFR_HEAP_EDGE &&
           reader->object.id + (uint64_t)hfr_unzigzag(body_number(&record.body)) == id;
}

static bool visit_fields(struct inspector *inspector, uint32_t node, field_visitor *visit,
                         void *context)
{
    struct object_reader reader;
    uint32_t target = inspector->target_plus_one - 1;
    bool has_target = heap_is_object(inspector->heap, target);
    uint64_t target_id = 0;
    if ((has_target && !id_of_node(inspector, target, &target_id)) ||
        !open_object(&reader, inspector, node))
        return false;
    bool in_frame = false;
    struct field field;
    for (struct heap_record record; next_of_object(&reader, &record);) {
        in_frame |= record.kind == HFR_HEAP_FRAME;
        if (has_target ? !leads_to(&reader, record, target_id)
                       : inspector->skips_values && record.kind != HFR_HEAP_EDGE)
            continue;
        if (decode_field(&reader, &record, in_frame, &field) && !visit(context, &field))
            break;
    }
    return !reader.records.failed;
}

static bool array_info(struct inspector *inspector, uint32_t node, struct array_info *info)
{
    const struct heap *heap = inspector->heap;
    struct heap_record record = {0};
    if (heap->types.at[heap_type_of(heap, node)].kind == TYPE_PRIMITIVE_ARRAY &&
        !find_record(inspector, node, HFR_HEAP_ARRAY, &record))
        return false;
    if (record.kind)
        *info = decode_array(&record);
    return true;
}

static bool read_text(struct inspector *inspector, uint32_t node, size_t most, struct text *text,
                      bool *found)
{
    struct heap_record record;
    if (!find_record(inspector, node, HFR_HEAP_STRING, &record))
        return false;
    *found = record.kind;
    if (*found) {
        struct body bytes = decode_string(&record.body).bytes;
        text_add_modified_utf8(text, bytes.at, MIN(body_size(&bytes), most));
    }
    return true;
}

static uint32_t text_place(const struct heap *heap, uint32_t node)
{
    const struct hfr_state *state = heap->reader_state;
    return heap_is_object(heap, node) && bitset_has(&state->is_whole_string, node) ? node : NONE;
}

static struct node_details details_of(const struct heap *heap, uint32_t node)
{
    const struct hfr_state *state = heap->reader_state;
    struct hfr_details details = bitset_has(&state->has_details, node)
                                     ? state->details.at[bitset_rank(&state->has_details, node)]
                                     : (struct hfr_details){0};
    return (struct node_details){.name = heap_name(heap, details.name),
                                 .distance = NONE,
                                 .line = details.line,
                                 .script = NONE,
                                 .file = details.file ? heap_name(heap, details.file) : NULL};
}

static hf_role reported_role(const struct heap *heap, uint32_t type)
{
    const struct hfr_state *state = heap->reader_state;
    return type < state->roles.count ? (hf_role)state->roles.at[type] : HF_ROLE_INTERNAL;
}

const struct heap_reader HFR_READER = {
    .id_prefix = "0x",
    .node_of_id = node_of_id,
    .id_of_node = id_of_node,
    .visit_fields = visit_fields,
    .array_info = array_info,
    .details_of = details_of,
    .read_text = read_text,
    .text_place = text_place,
    .is_from_binding = true,
    .internal_roots_are_guessed = true,
    .reported_role = reported_role,
    .length_of = length_of,
};
