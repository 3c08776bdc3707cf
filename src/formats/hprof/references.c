#include "formats/hprof/references.h"

#include <inttypes.h>

#define IDS_AT_ONCE 2048

/* Turns the waiting ids into targets. One that is in no object becomes NONE for now. */
static bool flush_ids(struct edge_worker *worker, struct error *error)
{
    size_t first = worker->targets.count;
    if (!array_resize(&worker->targets, first + worker->ids.count, error))
        return false;
    if (worker->ids.count)
        worker->unresolved += id_map_get_all(&worker->reading->state->ids, worker->ids.at,
                                             worker->ids.count, worker->targets.at + first);
    worker->ids.count = 0;
    return true;
}

/* Returns where up to `count` ids may be written, or NULL. */
HOT_INLINE uint64_t *begin_ids(struct edge_worker *worker, size_t count, struct error *error)
{
    if (UNLIKELY(worker->ids.count + count > worker->ids.capacity) &&
        !(flush_ids(worker, error) && array_reserve(&worker->ids, MAX(count, IDS_AT_ONCE), error)))
        return NULL;
    return worker->ids.at + worker->ids.count;
}

/* Returns where the next id goes. */
HOT_INLINE uint64_t *add_id(uint64_t *out, uint64_t id)
{
    if (id)
        *out++ = id;
    return out;
}

HOT_INLINE uint64_t *add_instance_ids(uint64_t *out, const struct class_plan *plan,
                                      const uint32_t *offsets, const uint8_t *data,
                                      unsigned id_size)
{
    const uint32_t *offset = offsets + plan->first_reference;
    for (const uint32_t *end = offset + plan->reference_count; offset < end; offset++)
        out = add_id(out, load_id(data + *offset, id_size));
    return add_id(out, plan->class_edge);
}

HOT_INLINE void end_ids(struct edge_worker *worker, const uint64_t *end)
{
    worker->ids.count = (size_t)(end - worker->ids.at);
}

static bool add_one_id(struct edge_worker *worker, uint64_t id, struct error *error)
{
    uint64_t *out = begin_ids(worker, 1, error);
    if (out)
        end_ids(worker, add_id(out, id));
    return out;
}

static bool drop_unresolved(struct edge_worker *worker, struct error *error)
{
    SCOPED(ascending_free) struct ascending before = worker->first_edge;
    worker->first_edge = (struct ascending){0};
    if (!array_resize(&worker->first_edge.low, before.low.count, error))
        return false;
    uint32_t *targets = worker->targets.at;
    size_t kept = 0;
    for (size_t object = 0, edge = 0; object < before.low.count; object++) {
        if (!ascending_set(&worker->first_edge, object, kept, error))
            return false;
        bool last = object + 1 == before.low.count;
        for (size_t end = last ? worker->targets.count : ascending_get(&before, object + 1);
             edge < end; edge++)
            if (targets[edge] != NONE)
                targets[kept++] = targets[edge];
    }
    worker->targets.count = kept;
    worker->dangling += worker->unresolved;
    worker->unresolved = 0;
    return true;
}

HOT_INLINE uint32_t type_of(struct edge_worker *worker, uint64_t class_id, uint32_t unknown)
{
    uint32_t type = map_get(&worker->reading->state->type_of_class_id, class_id);
    worker->dangling += type == NONE;
    return type == NONE ? unknown : type;
}

static bool read_special_instance(struct edge_worker *worker, uint32_t node, uint32_t type,
                                  const uint8_t *data, uint64_t size, uint32_t *shape,
                                  struct error *error)
{
    const struct hprof_state *state = worker->reading->state;
    const struct class_plan *plan = &worker->reading->plans.at[type];
    const uint32_t weak_offsets[] = {plan->zombie_offset, plan->weak_offset};
    for (size_t i = 0; i < COUNT_OF(weak_offsets); i++) {
        uint64_t id = weak_offsets[i] == NONE ? 0 : load_id(data + weak_offsets[i], state->id_size);
        struct weak_edge edge = {node, id ? id_map_get(&state->ids, id) : NONE,
                                 state->classes.at[type].referent_strength};
        worker->dangling += id && edge.to == NONE;
        if (edge.to != NONE && !array_push(&worker->weak_edges, error, edge))
            return false;
    }
    uint32_t extent = plan->extent_offset == NONE ? 0 : load_be32(data + plan->extent_offset);
    return shape_find(&worker->shapes, type, plan->complete ? extent : (uint32_t)size, shape,
                      error);
}

static bool fail_instance_size(const struct edge_worker *worker, uint32_t type, uint64_t size,
                               struct error *error)
{
    const struct reading *reading = worker->reading;
    return fail_corrupt(reading->heap->source, cursor_offset(&worker->cursor) - 4, error,
                        "an instance of %.200s has %" PRIu64 " bytes of fields, not %" PRIu32,
                        heap_type_name(reading->heap, type), size,
                        reading->plans.at[type].data_size);
}

HOT_INLINE bool read_instance(struct edge_worker *worker, unsigned id_size, uint32_t node,
                              const struct record *record, uint32_t *shape, struct error *error)
{
    const struct reading *reading = worker->reading;
    uint32_t type = type_of(worker, record->class_id, reading->unknown_type);
    const struct class_plan *plan = &reading->plans.at[type];
    if (UNLIKELY(record->body_size != plan->data_size) &&
        (plan->complete || record->body_size < plan->data_size))
        return fail_instance_size(worker, type, record->body_size, error);
    const uint8_t *data = cursor_take(&worker->cursor, plan->data_size, error);
    uint64_t *out = data ? begin_ids(worker, (size_t)plan->reference_count + 1, error) : NULL;
    if (!out)
        return false;

    end_ids(worker, add_instance_ids(out, plan, reading->reference_offsets.at, data, id_size));
    *shape = type;
    return LIKELY(!plan->special) ||
           (read_special_instance(worker, node, type, data, record->body_size, shape, error) &&
            cursor_skip(&worker->cursor, record->body_size - plan->data_size, error));
}

HOT_INLINE bool read_object_array(struct edge_worker *worker, unsigned id_size,
                                  const struct record *record, uint32_t *shape, struct error *error)
{
    const struct reading *reading = worker->reading;
    for (size_t left = record->length, count = 0; left; left -= count) {
        count = MIN(left, IDS_AT_ONCE);
        const uint8_t *elements = cursor_take(&worker->cursor, count * id_size, error);
        uint64_t *out = elements ? begin_ids(worker, count, error) : NULL;
        if (!out)
            return false;
        /* With no branch, since the nulls of a hash table come in no order. */
        for (size_t i = 0; i < count; i++) {
            uint64_t id = *out = load_id(elements + i * id_size, id_size);
            out += id != 0;
        }
        end_ids(worker, out);
    }
    uint32_t type = type_of(worker, record->class_id, reading->unknown_array_type);
    if (UNLIKELY(reading->heap->types.at[type].kind != TYPE_OBJECT_ARRAY))
        type = reading->unknown_array_type;
    return add_one_id(worker, reading->plans.at[type].class_edge, error) &&
           shape_find(&worker->shapes, type, record->length, shape, error);
}

static bool add_class_edge(void *context, const struct class_entry *entry, struct error *error)
{
    return entry->type != BASIC_OBJECT || add_one_id(context, (uint64_t)entry->value, error);
}

static bool read_class(struct edge_worker *worker, uint32_t node, uint32_t *shape,
                       struct error *error)
{
    const struct reading *reading = worker->reading;
    uint32_t type = heap_type_of_class_object(reading->heap, node);
    return read_class_body(&worker->cursor, reading->state->id_size, add_class_edge, worker,
                           error) &&
           shape_find(&worker->shapes, reading->class_type, type + 1, shape, error);
}

HOT_INLINE bool read_object(struct edge_worker *worker, unsigned id_size, uint32_t node,
                            const struct record *record, uint32_t *shape, struct error *error)
{
    if (record->tag == TAG_INSTANCE)
        return read_instance(worker, id_size, node, record, shape, error);
    if (record->tag == TAG_PRIMITIVE_ARRAY)
        return cursor_skip(&worker->cursor, record->body_size, error) &&
               shape_find(&worker->shapes, worker->reading->array_types[record->element_type],
                          record->length, shape, error);
    if (record->tag == TAG_OBJECT_ARRAY)
        return read_object_array(worker, id_size, record, shape, error);
    return read_class(worker, node, shape, error);
}

static uint32_t next_thread_object(const struct edge_worker *worker)
{
    const struct heap *heap = worker->reading->heap;
    return worker->next_thread < heap->threads.count ? heap->threads.at[worker->next_thread].node
                                                     : NONE;
}

static bool add_frame_edges(struct edge_worker *worker, struct error *error)
{
    const struct heap *heap = worker->reading->heap;
    uint32_t thread = (uint32_t)worker->next_thread++;
    if (!flush_ids(worker, error))
        return false;
    for (size_t i = heap_first_frame(heap, thread);
         i < heap->frames.count && heap->frames.at[i].thread == thread; i++)
        if (!array_push(&worker->targets, error, heap->totals.object_count + (uint32_t)i))
            return false;
    return true;
}

/* The fast path: ordinary instances and primitive arrays that lie wholly in the cursor's window,
 * with all that changes kept in registers. It stops before anything else, and before `stop`.
 * Returns the next node. */
HOT_INLINE uint32_t read_plain_objects(struct edge_worker *worker, unsigned id_size, uint32_t node,
                                       uint32_t stop)
{
    const struct reading *reading = worker->reading;
    const struct map classes = reading->state->type_of_class_id;
    const struct class_plan *plans = reading->plans.at;
    const uint32_t *offsets = reading->reference_offsets.at;
    uint32_t *shape_of = reading->heap->shape_of.at;
    uint32_t *first_edge = worker->first_edge.low.at + (node - worker->first_node);
    const uint8_t *at = worker->cursor.at;
    const uint8_t *end = worker->cursor.end;
    uint64_t *ids = worker->ids.at;
    uint64_t *out = ids + worker->ids.count;
    const uint64_t *out_end = ids + worker->ids.capacity;
    uint32_t flushed = (uint32_t)worker->targets.count;

    for (struct record record = {0}; node < stop && end - at >= LONGEST_OBJECT_HEAD; node++) {
        if (*at != TAG_INSTANCE && *at != TAG_PRIMITIVE_ARRAY)
            break;
        decode_object_head(at, id_size, &record);
        const uint8_t *body = at + object_head_size(record.tag, id_size);
        if (record.body_size > (size_t)(end - body))
            break;
        *first_edge++ = flushed + (uint32_t)(out - ids);
        uint32_t shape = NONE;
        if (record.tag == TAG_INSTANCE) {
            shape = map_get(&classes, record.class_id);
            if (shape == NONE || plans[shape].special ||
                plans[shape].data_size != record.body_size ||
                plans[shape].reference_count >= (size_t)(out_end - out))
                break;
            out = add_instance_ids(out, &plans[shape], offsets, body, id_size);
        } else if (!primitive_size(record.element_type) ||
                   !shape_find_cached(&worker->shapes, reading->array_types[record.element_type],
                                      record.length, &shape)) {
            break;
        }
        shape_of[node] = shape;
        shape_count(&worker->shapes, shape, record.id, record.body_size);
        at = body + record.body_size;
    }
    worker->cursor.at = at;
    end_ids(worker, out);
    return node;
}

/* Made-up objects have unaligned ids, except for a string's characters on ART. Those are the record
 * after the string, with an id no further on than the end of its header. */
static enum shape_variant android_variant(struct edge_worker *worker, const struct record *record)
{
    enum space wanted = worker->reading->options->space;
    bool in_string = record->tag == TAG_PRIMITIVE_ARRAY && record->id - worker->last_string <= 16;
    bool is_string =
        record->tag == TAG_INSTANCE && record->class_id == worker->reading->art_string_class;
    worker->last_string = is_string ? record->id : 0;
    if (wanted != SPACE_ALL && wanted != worker->space)
        return SHAPE_UNCOUNTED;
    return record->tag != TAG_INSTANCE && record->tag != TAG_CLASS && (in_string || record->id % 8)
               ? SHAPE_MADE_UP
               : SHAPE_REAL;
}

/* Reads any one record, and advances `*node` if it was an object. */
HOT_INLINE bool read_any_record(struct edge_worker *worker, unsigned id_size, uint32_t *node,
                                struct error *error)
{
    struct record record = {0};
    if (!read_record(&worker->cursor, id_size, &record, error))
        return false;
    if (record.tag == TAG_HEAP_INFO)
        worker->space = record.space;
    if (!is_object_record(&record))
        return true;
    bitset shared = worker->reading->shared;
    if (shared.count && worker->space != SPACE_APP)
        bitset_add_atomic(&shared, *node);
    uint32_t shape = 0;
    if (!ascending_set(&worker->first_edge, *node - worker->first_node,
                       worker->targets.count + worker->ids.count, error) ||
        !read_object(worker, id_size, *node, &record, &shape, error) ||
        (worker->reading->android &&
         !shape_vary(&worker->shapes, android_variant(worker, &record), &shape, error)) ||
        (*node == next_thread_object(worker) && !add_frame_edges(worker, error)))
        return false;
    worker->reading->heap->shape_of.at[(*node)++] = shape;
    shape_count(&worker->shapes, shape, record.id, record.body_size);
    return true;
}

HOT_INLINE bool read_span(struct edge_worker *worker, unsigned id_size, const struct span *span,
                          struct error *error)
{
    uint32_t *checkpoints = worker->reading->state->checkpoints.at;
    cursor_seek(&worker->cursor, span->offset, span->end);
    worker->space = span->space;
    for (uint32_t node = span->first_node, end = node + span->object_count; node < end;) {
        if (node % CHECKPOINT_INTERVAL == 0)
            checkpoints[node / CHECKPOINT_INTERVAL] =
                (uint32_t)(cursor_offset(&worker->cursor) - span->offset);
        uint32_t stop = node + MIN(end - node, CHECKPOINT_INTERVAL - node % CHECKPOINT_INTERVAL);
        uint32_t thread = next_thread_object(worker);
        /* The fast path counts edges in 32 bits, and knows nothing of Android's shapes. */
        if (worker->targets.count < INT32_MAX && !worker->reading->android)
            node = read_plain_objects(worker, id_size, node, MIN(stop, thread));
        if (node < stop && !read_any_record(worker, id_size, &node, error))
            return false;
    }
    return true;
}

bool decode_spans(struct edge_worker *worker, const struct span *begin, const struct span *end,
                  struct error *error)
{
    const struct reading *reading = worker->reading;
    worker->targets.count = worker->first_edge.carries.count = worker->weak_edges.count = 0;
    worker->first_node = begin->first_node;
    worker->last_string = 0;
    while (next_thread_object(worker) < begin->first_node)
        worker->next_thread++;
    uint32_t object_count = end[-1].first_node + end[-1].object_count - begin->first_node;
    if (!array_reserve(&worker->ids, IDS_AT_ONCE, error) ||
        !array_resize(&worker->first_edge.low, object_count, error))
        return false;
    for (const struct span *span = begin; span < end; span++) {
        if (reading->state->id_size == 8 ? !read_span(worker, 8, span, error)
                                         : !read_span(worker, 4, span, error))
            return false;
        progress_advance(&reading->work->progress, span->end - span->offset);
    }
    return flush_ids(worker, error) && (!worker->unresolved || drop_unresolved(worker, error));
}

void edge_worker_free(struct edge_worker *worker)
{
    cursor_free(&worker->cursor);
    shape_finder_free(&worker->shapes);
    array_free(&worker->ids);
    array_free(&worker->targets);
    ascending_free(&worker->first_edge);
    array_free(&worker->weak_edges);
}
