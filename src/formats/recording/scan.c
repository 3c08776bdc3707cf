/* The first pass: names, objects with their types and sizes, and a list of the stacks and roots. */
#include "base/unicode.h"
#include "formats/recording/reading.h"

#include <string.h>

/* No address space is larger, and sums of sizes below it cannot overflow. */
#define LARGEST_HEAP ((uint64_t)1 << 48)

#define UNNAMED_CLASS "(unnamed)"

struct scan {
    struct hfr_reading *reading;
    id_runs runs;
    struct id_collector ids;
    struct map type_by_hash;
    struct text text;
    uint64_t total_bytes;
    uint32_t node; /* whose records these are; NONE before the first object */
    hf_id id;
    bool has_string;
};

static void scan_free(struct scan *scan)
{
    array_free(&scan->runs);
    map_free(&scan->type_by_hash);
    text_free(&scan->text);
}

static bool add_name(struct scan *scan, const struct body *body)
{
    struct hfr_reading *reading = scan->reading;
    uint32_t name = 0;
    text_clear(&scan->text);
    text_add_modified_utf8(&scan->text, body->at, body_size(body));
    return text_check(&scan->text, reading->error) &&
           names_intern(&reading->heap->names, text_string(&scan->text), &name, reading->error) &&
           array_push(&reading->state->names, reading->error, name);
}

/* Types whose hashes collide take the following keys. */
static bool find_type(struct scan *scan, const struct object_record *object, uint32_t *type)
{
    struct hfr_reading *reading = scan->reading;
    struct heap *heap = reading->heap;
    struct error *error = reading->error;
    uint32_t name = object->class_name;
    if (!name && !names_intern(&heap->names, UNNAMED_CLASS, &name, error))
        return false;
    uint64_t key = hash_number(hash_number(pair_key(name, object->role)) + object->class_id);
    for (; (*type = map_get(&scan->type_by_hash, key)) != NONE; key++)
        if (heap->types.at[*type].name == name && reading->state->roles.at[*type] == object->role &&
            reading->class_ids.at[*type] == object->class_id)
            return true;
    *type = (uint32_t)heap->types.count;
    return map_put(&scan->type_by_hash, key, *type, error) &&
           array_push(&heap->types, error, (struct type){name, NONE, NONE, NONE, TYPE_INSTANCE}) &&
           array_push(&reading->state->roles, error, (uint8_t)object->role) &&
           array_push(&reading->class_ids, error, object->class_id);
}

static bool add_object(struct scan *scan, struct heap_record *record)
{
    struct hfr_reading *reading = scan->reading;
    struct hfr_state *state = reading->state;
    struct heap *heap = reading->heap;
    struct error *error = reading->error;
    struct object_record object = decode_object(state, &record->body);
    if (heap->totals.object_count == MAX_NODES - 1)
        return fail(error, "%s: more than %u objects, which is the limit", heap->source->name,
                    MAX_NODES - 1);
    if (object.bytes > LARGEST_HEAP - scan->total_bytes) {
        reading->impossible_sizes++;
        object.bytes = 0;
    }
    scan->total_bytes += object.bytes;
    scan->node = object.details.node = heap->totals.object_count++;
    scan->id = object.id;
    scan->has_string = false;
    reading->current_thread = NONE;

    uint32_t type = 0;
    uint32_t shape = 0;
    if (!find_type(scan, &object, &type) ||
        !builder_find_shape(&reading->builder, type, object.bytes, &shape, error))
        return false;
    return builder_add_object(&reading->builder, shape, error) &&
           id_collector_add(&scan->ids, object.id, error) &&
           array_push(&state->offsets.low, error, 0) &&
           ascending_set(&state->offsets, scan->node, record->offset, error) &&
           (!(object.details.name || object.details.file) ||
            array_push(&state->details, error, object.details));
}

static bool note_string(struct scan *scan, struct body *body)
{
    bool counts = decode_string(body).whole && scan->node != NONE && !scan->has_string;
    scan->has_string = true;
    return !counts ||
           array_push(&scan->reading->state->whole_strings, scan->reading->error, scan->node);
}

/* Among the roots, a number is a fact about the process. An object's is decoded only to find any
 * damage now. */
static bool note_number(const struct scan *scan, struct number_record number)
{
    static const char *const FACTS[] = {RESIDENT_FACT, ANONYMOUS_FACT, COLLECTOR_ON_FACT,
                                        COLLECTOR_OFF_FACT};
    struct heap *heap = scan->reading->heap;
    for (size_t i = 0; scan->node == NONE && number.value > 0 && i < COUNT_OF(FACTS); i++)
        if (strcmp(heap_name(heap, number.slot.name), FACTS[i]) == 0 &&
            !heap_has_fact(heap, FACTS[i]))
            return heap_add_fact(heap, FACTS[i], NULL, (uint64_t)number.value,
                                 scan->reading->error);
    return true;
}

static bool scan_record(struct scan *scan, struct heap_record *record)
{
    struct hfr_reading *reading = scan->reading;
    const struct hfr_state *state = reading->state;
    struct heap *heap = reading->heap;
    switch (record->kind) {
    case HFR_HEAP_NAME:
        return add_name(scan, &record->body);
    case HFR_HEAP_OBJECT:
        return add_object(scan, record);
    case HFR_HEAP_EDGE:
        return hfr_list_edge(reading, scan->node, decode_edge(state, &record->body, scan->id));
    case HFR_HEAP_THREAD:
        return hfr_list_thread(reading, scan->node, decode_thread(state, &record->body));
    case HFR_HEAP_FRAME:
        return hfr_list_frame(reading, scan->node, decode_frame(state, &record->body));
    case HFR_HEAP_SAMPLE_FRAME:
        return hfr_list_sample_frame(reading, decode_frame(state, &record->body));
    case HFR_HEAP_SAMPLE:
        return hfr_list_sample(reading, &record->body);
    case HFR_HEAP_FIELD:
        return note_number(scan, decode_number(state, &record->body));
    case HFR_HEAP_STRING:
        return note_string(scan, &record->body);
    case HFR_HEAP_ARRAY:
        if (decode_array(record).offset && scan->node != NONE)
            heap->types.at[heap_type_of(heap, scan->node)].kind = TYPE_PRIMITIVE_ARRAY;
        return true;
    default:
        return true;
    }
}

/* Gives the types their class objects, and puts them in that order. */
static bool link_classes(struct hfr_reading *reading)
{
    struct heap *heap = reading->heap;
    struct hfr_state *state = reading->state;
    struct error *error = reading->error;
    SCOPED_ARRAY u64_array order = {0};
    SCOPED_ARRAY u32_array moved_to = {0};
    SCOPED_ARRAY ARRAY(struct type) types = {0};
    SCOPED_ARRAY u8_array roles = {0};
    array_move(&types, &heap->types);
    array_move(&roles, &state->roles);
    for (uint32_t type = 0; type < types.count; type++) {
        hf_id class_id = reading->class_ids.at[type];
        types.at[type].node = class_id ? id_map_get(&state->ids, class_id) : NONE;
        if (!array_push(&order, error, pair_key(types.at[type].node, type)))
            return false;
    }
    array_sort(&order, compare_u64);
    if (!array_resize(&moved_to, types.count, error))
        return false;
    for (uint32_t i = 0; i < order.count; i++) {
        uint32_t type = (uint32_t)order.at[i];
        moved_to.at[type] = i;
        if (!array_push(&heap->types, error, types.at[type]) ||
            !array_push(&state->roles, error, roles.at[type]))
            return false;
    }
    for (size_t i = 0; i < heap->shapes.count; i++)
        heap->shapes.at[i].type = moved_to.at[heap->shapes.at[i].type];
    return true;
}

bool hfr_scan(struct hfr_reading *reading)
{
    SCOPED(scan_free) struct scan scan = {.reading = reading, .node = NONE};
    struct error *error = reading->error;
    scan.ids.runs = &scan.runs;
    reading->current_thread = NONE;
    struct record_reader reader = read_from_start(reading);
    for (struct heap_record record; record_reader_next(&reader, &record);) {
        if (!scan_record(&scan, &record))
            return false;
        if (record.body.damaged)
            return fail_corrupt(reading->heap->source, record.offset, error,
                                "a value runs past the end of its record");
    }
    if (reader.failed || !id_collector_flush(&scan.ids, error) ||
        !array_reserve(&scan.runs, 1, error))
        return false;
    uint32_t objects = reading->heap->totals.object_count;
    struct id_run_range range = {scan.runs.at, array_end(&scan.runs)};
    return heap_expect(objects, 2 * (uint64_t)objects, error) &&
           id_map_build(&reading->state->ids, &range, 1, objects, error) && link_classes(reading);
}
