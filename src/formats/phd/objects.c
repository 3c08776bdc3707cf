/* Decoding one object's record on demand. It reports the same references as edges.c, and uses only
 * the tables and the reader's own columns, as a command may have loaded no others. */
#include "formats/jvm/primitives.h"
#include "formats/phd/state.h"

struct visit {
    const struct heap *heap;
    const struct phd_state *state;
    field_visitor *visitor;
    void *context;
    bool stopped;
};

/* Leaves the decoder at the record's references. */
static bool find_record(struct inspector *inspector, uint32_t node, struct phd_decoder *decoder,
                        struct phd_record *record)
{
    const struct phd_state *state = inspector->heap->reader_state;
    *decoder = (struct phd_decoder){
        .cursor = &inspector->cursor, .encoding = state->encoding, .error = &inspector->error};
    phd_seek(decoder, &state->checkpoints.at[node / PHD_CHECKPOINT_INTERVAL]);
    for (uint32_t before = node % PHD_CHECKPOINT_INTERVAL; before; before--)
        if (!phd_begin_record(decoder, record) || !phd_end_record(decoder, record))
            return false;
    return phd_begin_record(decoder, record);
}

static uint32_t node_of_id(const struct heap *heap, uint64_t id)
{
    const struct phd_state *state = heap->reader_state;
    return id_map_get(&state->ids, id);
}

static bool id_of_node(struct inspector *inspector, uint32_t node, uint64_t *id)
{
    struct phd_decoder decoder;
    struct phd_record record = {0};
    bool found = find_record(inspector, node, &decoder, &record);
    *id = record.address;
    return found;
}

static void report(struct visit *visit, const struct field *field)
{
    visit->stopped = visit->stopped || !visit->visitor(visit->context, field);
}

static void report_link(struct visit *visit, const char *name, uint32_t target)
{
    if (target != NONE)
        report(visit,
               &(struct field){
                   .kind = FIELD_RUNTIME, .name = name, .target = target, .strength = STRONG});
}

/* The type that the record describes, if it is a class's; otherwise the object's own. */
static uint32_t type_of(const struct visit *visit, uint32_t node, const struct phd_record *record)
{
    if (record->kind == PHD_CLASS)
        return heap_type_of_class_object(visit->heap, node);
    uint32_t type = map_get(&visit->state->type_by_address, record->class_address);
    return type != NONE && record->kind == PHD_OBJECT_ARRAY
               ? visit->state->classes.at[type].array_type
               : type;
}

static const char LOADER[] = "<loader>";

/* A class's record mixes its static fields with its constants and the JVM's own links. Those to
 * its loader and to other classes are set apart, and the rest count as static. */
static void name_class_reference(const struct visit *visit, struct field *field)
{
    uint32_t loader = visit->heap->types.at[field->declared_in].loader;
    field->kind = FIELD_RUNTIME;
    if (field->target != NONE &&
        field->target == (loader == NONE ? visit->state->boot_loader : loader))
        field->name = LOADER;
    else if (field->target != NONE && heap_type_of_class_object(visit->heap, field->target) != NONE)
        field->name = "<used class>";
    else
        field->kind = FIELD_STATIC;
}

static void report_definitions(struct visit *visit, uint32_t loader)
{
    const u64_array *definitions = &visit->state->definitions;
    size_t at = 0;
    for (size_t high = definitions->count; at < high;) {
        size_t middle = (at + high) / 2;
        if (definitions->at[middle] >> 32 < loader)
            at = middle + 1;
        else
            high = middle;
    }
    for (; !visit->stopped && at < definitions->count && definitions->at[at] >> 32 == loader; at++)
        report_link(visit, "<defined class>", (uint32_t)definitions->at[at]);
}

static bool visit_fields(struct inspector *inspector, uint32_t node, field_visitor *visitor,
                         void *context)
{
    const struct heap *heap = inspector->heap;
    struct visit visit = {heap, heap->reader_state, visitor, context, false};
    struct phd_decoder decoder;
    struct phd_record record;
    if (!find_record(inspector, node, &decoder, &record))
        return false;
    uint32_t own = record.kind == PHD_PRIMITIVE_ARRAY ? NONE : type_of(&visit, node, &record);
    if (own == NONE)
        return true;
    const struct type *type = &heap->types.at[own];
    if (record.kind == PHD_CLASS) {
        report_link(&visit, "<superclass>",
                    type->super == NONE ? NONE : heap->types.at[type->super].node);
        report_link(&visit, LOADER, type->loader);
    }

    bool weak = bitset_has(&visit.state->has_referent, node);
    for (uint64_t address = 0; !visit.stopped && phd_next_reference(&decoder, &record, &address);
         weak = false) {
        struct field field = {
            .kind = record.kind == PHD_OBJECT_ARRAY ? FIELD_ELEMENT : FIELD_INSTANCE,
            .name = record.kind == PHD_OBJECT_ARRAY ? NULL : UNNAMED_FIELD,
            .index = NONE,
            .declared_in = own,
            .value = (int64_t)address,
            .target = node_of_id(heap, address),
            .strength = weak ? visit.state->classes.at[own].referent_strength : STRONG};
        if (record.kind == PHD_CLASS)
            name_class_reference(&visit, &field);
        report(&visit, &field);
    }
    if (record.kind != PHD_CLASS)
        report_link(&visit, CLASS_LINK, type->node);
    report_definitions(&visit, node);
    return !decoder.failed;
}

static bool array_info(struct inspector *inspector, uint32_t node, struct array_info *info)
{
    struct phd_decoder decoder;
    struct phd_record record;
    if (!find_record(inspector, node, &decoder, &record) || !phd_end_record(&decoder, &record))
        return false;
    if (record.kind == PHD_PRIMITIVE_ARRAY)
        *info =
            (struct array_info){&JVM_PRIMITIVES[record.primitive], record.length, NO_CONTENTS, 0};
    else if (record.kind == PHD_OBJECT_ARRAY)
        *info = (struct array_info){VALUE_REFERENCE, record.length, NO_CONTENTS, 0};
    return true;
}

const struct heap_reader PHD_READER = {
    .id_prefix = "0x",
    .lacks_fields = true,
    .node_of_id = node_of_id,
    .id_of_node = id_of_node,
    .visit_fields = visit_fields,
    .array_info = array_info,
};
