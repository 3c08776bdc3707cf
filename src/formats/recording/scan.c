/* The first pass: names, objects with their types and sizes, and a list of the stacks and roots.
 * Batches are sifted on all cores, and what was sifted out of each joins the heap in its turn. */
#include "base/unicode.h"
#include "formats/recording/sifting.h"

#include <string.h>

/* No address space is larger, and sums of sizes below it cannot overflow. */
#define LARGEST_HEAP ((uint64_t)1 << 48)

#define UNNAMED_CLASS "(unnamed)"

struct scan {
    struct hfr_reading *reading;
    ARRAY(struct sieve) sieves; /* by worker */
    struct turns turns;

    /* The rest belongs to whichever batch has its turn. */
    bool failed;
    id_runs runs;
    struct ascending offsets;
    struct map type_by_hash;
    struct text text;
    uint64_t total_bytes;
    uint32_t node; /* whose records these are; NONE before the first object */
    hf_id id;
    bool in_frame;
    uint32_t last_with_string; /* or NONE */
};

static void scan_free(struct scan *scan)
{
    for (size_t i = 0; i < scan->sieves.count; i++)
        sieve_free(&scan->sieves.at[i]);
    array_free(&scan->sieves);
    array_free(&scan->runs);
    ascending_free(&scan->offsets);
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

static bool add_sort(struct scan *scan, const struct object_record *object, struct sort *sort)
{
    struct hfr_reading *reading = scan->reading;
    bool is_possible = object->bytes <= (LARGEST_HEAP - scan->total_bytes) / sort->count;
    uint64_t bytes = is_possible ? object->bytes : 0;
    reading->impossible_sizes += is_possible ? 0 : sort->count;
    scan->total_bytes += bytes * sort->count;
    uint32_t type = 0;
    if (!find_type(scan, object, &type) ||
        !builder_find_shape(&reading->builder, type, bytes, &sort->shape, reading->error))
        return false;
    reading->heap->shapes.at[sort->shape].count += sort->count;
    return true;
}

static bool note_object(struct scan *scan, struct body *body, struct sort *sort)
{
    struct hfr_reading *reading = scan->reading;
    struct object_record object = decode_object(reading->state, body);
    bool has_details = object.details.name || object.details.file;
    if (has_details)
        bitset_add(&reading->state->has_details, scan->node);
    return (sort->shape != NONE || add_sort(scan, &object, sort)) &&
           (!has_details || array_push(&reading->state->details, reading->error, object.details));
}

/* Among the roots, a number is a fact about the process. */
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

/* `sort` is that of the record's object, or NULL if that began in an earlier batch. */
static bool scan_record(struct scan *scan, struct heap_record *record, struct sort *sort)
{
    struct hfr_reading *reading = scan->reading;
    const struct hfr_state *state = reading->state;
    struct heap *heap = reading->heap;
    switch (record->kind) {
    case HFR_HEAP_NAME:
        return add_name(scan, &record->body);
    case HFR_HEAP_OBJECT:
        return !sort || note_object(scan, &record->body, sort);
    case HFR_HEAP_EDGE:
        return (scan->node != NONE && reading->current_thread == NONE) ||
               hfr_list_edge(reading, scan->node, decode_edge(state, &record->body, scan->id));
    case HFR_HEAP_THREAD:
        return hfr_list_thread(reading, scan->node, decode_thread(state, &record->body));
    case HFR_HEAP_FRAME:
        scan->in_frame = true;
        return hfr_list_frame(reading, scan->node, decode_frame(state, &record->body));
    case HFR_HEAP_SAMPLE_FRAME:
        return hfr_list_sample_frame(reading, decode_frame(state, &record->body));
    case HFR_HEAP_SAMPLE:
        return hfr_list_sample(reading, &record->body);
    case HFR_HEAP_FIELD:
        return note_number(scan, decode_number(state, &record->body));
    case HFR_HEAP_ARRAY:
        if (decode_array(record).offset && scan->node != NONE) {
            uint32_t shape = sort ? sort->shape : heap_shape_of(heap, scan->node);
            heap->types.at[heap->shapes.at[shape].type].kind = TYPE_PRIMITIVE_ARRAY;
        }
        return true;
    default:
        return true;
    }
}

static void come_to_object(struct scan *scan, uint32_t node, hf_id id)
{
    if (node == scan->node)
        return;
    scan->node = node;
    scan->id = id;
    scan->in_frame = false;
    scan->reading->current_thread = NONE;
}

static bool scan_kept_records(struct scan *scan, struct sieve *sieve)
{
    const struct heap *heap = scan->reading->heap;
    uint32_t last = heap->totals.object_count - 1;
    for (struct kept_record *kept = sieve->kept.at; kept < array_end(&sieve->kept); kept++) {
        struct sort *sort =
            kept->objects ? &sieve->sorts.at[sieve->objects.at[kept->objects - 1].sort] : NULL;
        come_to_object(scan, last + kept->objects, kept->holder);
        if (!scan_record(scan, &kept->record, sort))
            return false;
        if (kept->record.body.damaged)
            return fail_value(heap->source, kept->record.offset, scan->reading->error);
    }
    come_to_object(scan, last + (uint32_t)sieve->objects.count, sieve->holder);
    return true;
}

static bool add_objects(struct scan *scan, const struct sieve *sieve)
{
    struct heap *heap = scan->reading->heap;
    struct error *error = scan->reading->error;
    bitset *is_whole_string = &scan->reading->state->is_whole_string;
    uint32_t first = heap->totals.object_count;
    size_t count = sieve->objects.count;
    heap->totals.object_count += (uint32_t)count;
    if (!array_resize(&heap->shape_of, first + count, error) ||
        !array_resize(&scan->offsets.low, first + count, error) ||
        !bitset_init(is_whole_string, first + count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        heap->shape_of.at[first + i] = sieve->sorts.at[sieve->objects.at[i].sort].shape;
        if (!ascending_set(&scan->offsets, first + i, sieve->objects.at[i].offset, error))
            return false;
    }
    /* Of several strings in one object, the first stands. */
    for (size_t i = 0; i < sieve->strings.count; i++) {
        uint32_t node = first - 1 + sieve->strings.at[i].objects;
        if (node != scan->last_with_string && sieve->strings.at[i].is_whole)
            bitset_add(is_whole_string, node);
        scan->last_with_string = node;
    }
    return array_append(&scan->runs, sieve->runs.at, sieve->runs.count, error);
}

static bool mark_start(const struct scan *scan)
{
    struct hfr_reading *reading = scan->reading;
    return array_push(
        &reading->batches, reading->error,
        (struct batch_start){reading->heap->totals.object_count, scan->in_frame, scan->id});
}

static bool join_batch(struct scan *scan, struct sieve *sieve)
{
    struct hfr_reading *reading = scan->reading;
    const struct heap *heap = reading->heap;
    if (heap->totals.object_count + sieve->objects.count >= MAX_NODES)
        return fail(reading->error, "%s: more than %u objects, which is the limit",
                    heap->source->name, MAX_NODES - 1);
    reading->edge_records += sieve->edge_records;
    return bitset_init(&reading->state->has_details,
                       heap->totals.object_count + sieve->objects.count, reading->error) &&
           mark_start(scan) && scan_kept_records(scan, sieve) && add_objects(scan, sieve);
}

static bool scan_batch(void *context, unsigned worker, size_t batch, struct error *error)
{
    struct scan *scan = context;
    struct hfr_reading *reading = scan->reading;
    struct sieve *sieve = &scan->sieves.at[worker];
    bool done = sift_batch(sieve, reading, batch, error);

    turn_await(&scan->turns, batch);
    struct error *usual = reading->error;
    reading->error = error;
    done = done && (scan->failed || join_batch(scan, sieve));
    scan->failed |= !done;
    reading->error = usual;
    turn_pass(&scan->turns);
    progress_advance(&reading->work->progress, 1);
    return done;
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
    SCOPED(scan_free)
    struct scan scan = {reading, .turns = FIRST_TURN, .node = NONE, .last_with_string = NONE};
    struct hfr_state *state = reading->state;
    struct heap *heap = reading->heap;
    struct error *error = reading->error;
    unsigned threads = reading->work->threads;
    reading->current_thread = NONE;
    progress_begin(&reading->work->progress, "finding objects", batch_count(state));
    if (!array_resize(&scan.sieves, threads, error) ||
        !parallel_for(threads, batch_count(state), scan_batch, &scan, error) ||
        !mark_start(&scan) || !array_reserve(&scan.runs, 1, error))
        return false;
    uint32_t objects = heap->totals.object_count;
    bitset_count(&state->has_details);
    struct id_run_range range = {scan.runs.at, array_end(&scan.runs)};
    return heap_expect(objects, reading->edge_records, error) &&
           packed_take_ascending(&state->offsets, &scan.offsets, threads, error) &&
           id_map_build(&state->ids, &range, 1, objects, error) && link_classes(reading);
}
