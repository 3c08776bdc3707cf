/* The second pass over the heap, on all cores: every object's references become edges.
 *
 * Where a task's edges belong is known only once all earlier tasks have counted theirs. So each
 * task decodes into a buffer, waits its turn to claim a place, and then copies. */
#include "formats/hprof/shapes.h"

#include <inttypes.h>

#define IDS_AT_ONCE 2048

struct edge_worker {
    _Alignas(64) struct cursor cursor;
    struct shape_finder shapes;
    const struct reading *reading;
    u64_array ids; /* waiting to be looked up, and then to join the targets */
    u32_array targets;
    uint64_t unresolved;         /* how many targets are NONE */
    struct ascending first_edge; /* counted from the task's first object and first edge */
    ARRAY(struct weak_edge) weak_edges;
    uint64_t dangling;
    enum space space;
    uint64_t last_string; /* on ART, its id */
    uint32_t first_node;  /* of the task */
    size_t next_thread;   /* the first whose object is not behind us */
};

struct edge_pass {
    struct reading *reading;
    struct shape_table shapes;
    u64_array first_spans; /* of each task, and then the end */
    struct edge_worker workers[MAX_THREADS];

    pthread_mutex_t lock;
    pthread_cond_t turn_changed;
    size_t turn;
};

static void edge_pass_free(struct edge_pass *pass)
{
    shape_table_free(&pass->shapes);
    array_free(&pass->first_spans);
    for (size_t i = 0; i < MAX_THREADS; i++) {
        struct edge_worker *worker = &pass->workers[i];
        cursor_free(&worker->cursor);
        shape_finder_free(&worker->shapes);
        array_free(&worker->ids);
        array_free(&worker->targets);
        ascending_free(&worker->first_edge);
        array_free(&worker->weak_edges);
    }
}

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
    if (plan->weak_offset != NONE) {
        uint64_t id = load_id(data + plan->weak_offset, state->id_size);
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
        for (size_t i = 0; i < count; i++)
            out = add_id(out, load_id(elements + i * id_size, id_size));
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

/* Made-up objects have unaligned ids, except for a string's characters on ART. Those follow the
 * string, with an id no further on than the end of its header. */
static enum shape_variant android_variant(struct edge_worker *worker, const struct record *record)
{
    enum space wanted = worker->reading->options->space;
    bool in_string = record->tag == TAG_PRIMITIVE_ARRAY && record->id - worker->last_string <= 16;
    if (record->tag == TAG_INSTANCE && record->class_id == worker->reading->art_string_class)
        worker->last_string = record->id;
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
    uint64_t *checkpoints = worker->reading->state->checkpoints.at;
    cursor_seek(&worker->cursor, span->offset, span->end);
    worker->space = span->space;
    for (uint32_t node = span->first_node, end = node + span->object_count; node < end;) {
        if (node % CHECKPOINT_INTERVAL == 0)
            checkpoints[node / CHECKPOINT_INTERVAL] = cursor_offset(&worker->cursor);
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

static bool decode_task(struct edge_pass *pass, struct edge_worker *worker, size_t task,
                        struct error *error)
{
    const struct reading *reading = pass->reading;
    const struct span *begin = reading->state->spans.at + pass->first_spans.at[task];
    const struct span *end = reading->state->spans.at + pass->first_spans.at[task + 1];
    worker->targets.count = worker->first_edge.carries.count = worker->weak_edges.count = 0;
    worker->first_node = begin->first_node;
    worker->last_string = 0;
    while (next_thread_object(worker) < begin->first_node)
        worker->next_thread++;
    uint32_t object_count = end[-1].first_node + end[-1].object_count - begin->first_node;
    if (!shape_finder_begin_task(&worker->shapes, &pass->shapes, task, error) ||
        !array_reserve(&worker->ids, IDS_AT_ONCE, error) ||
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

/* The part of joining a task's edges to the graph that must happen in order. */
static bool claim_place(struct heap *heap, const struct edge_worker *worker, uint64_t *first_edge,
                        struct error *error)
{
    struct graph *graph = &heap->graph;
    *first_edge = graph->targets.count;
    uint64_t end = *first_edge + worker->targets.count;
    if (end > graph->targets.capacity)
        return fail(error, "%s: the file changed while it was being read", heap->source->name);
    graph->targets.count = end;
    if (end >> 32 > graph->first_edge.carries.count)
        for (size_t i = 0; i < worker->first_edge.low.count; i++)
            if (!ascending_set(&graph->first_edge, worker->first_node + i,
                               *first_edge + ascending_get(&worker->first_edge, i), error))
                return false;
    return array_append(&heap->weak_edges, worker->weak_edges.at, worker->weak_edges.count, error);
}

static bool run_task(void *context, unsigned worker_number, size_t task, struct error *error)
{
    struct edge_pass *pass = context;
    struct heap *heap = pass->reading->heap;
    struct edge_worker *worker = &pass->workers[worker_number];
    uint64_t first_edge = 0;
    bool done = decode_task(pass, worker, task, error);

    /* Even a task that failed takes its turn, or later ones would wait for ever. */
    pthread_mutex_lock(&pass->lock);
    while (pass->turn != task)
        pthread_cond_wait(&pass->turn_changed, &pass->lock);
    done = done && claim_place(heap, worker, &first_edge, error);
    pass->turn++;
    pthread_cond_broadcast(&pass->turn_changed);
    pthread_mutex_unlock(&pass->lock);
    if (!done)
        return false;

    uint32_t *low = heap->graph.first_edge.low.at + worker->first_node;
    const uint32_t *own = worker->first_edge.low.at;
    for (size_t i = 0, count = worker->first_edge.low.count; i < count; i++)
        low[i] = own[i] + (uint32_t)first_edge;
    if (worker->targets.count)
        memcpy(heap->graph.targets.at + first_edge, worker->targets.at,
               worker->targets.count * sizeof *worker->targets.at);
    return true;
}

static bool plan_tasks(struct edge_pass *pass, uint64_t *total_bytes, struct error *error)
{
    const struct hprof_state *state = pass->reading->state;
    uint64_t task_bytes = TASK_BYTES;
    for (size_t i = 0; i < state->spans.count; i++) {
        if (task_bytes >= TASK_BYTES) {
            if (!array_push(&pass->first_spans, error, i))
                return false;
            task_bytes = 0;
        }
        task_bytes += state->spans.at[i].end - state->spans.at[i].offset;
        *total_bytes += state->spans.at[i].end - state->spans.at[i].offset;
    }
    return array_push(&pass->first_spans, error, state->spans.count);
}

static bool allocate_columns(struct reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    struct graph *graph = &heap->graph;
    size_t objects = heap->totals.object_count;
    size_t nodes = (size_t)graph->root + 1;
    /* Room that is never touched costs nothing. */
    return array_reserve(&heap->shape_of, nodes, error) &&
           array_resize(&heap->shape_of, objects, error) &&
           array_reserve(&graph->first_edge.low, nodes + 1, error) &&
           array_resize(&graph->first_edge.low, objects + 1, error) &&
           array_reserve(&graph->targets,
                         reading->most_edges + heap->frames.count + heap->roots.count + 1, error) &&
           array_resize(&reading->state->checkpoints, objects / CHECKPOINT_INTERVAL + 1, error);
}

bool hprof_read_edges(struct reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    SCOPED(edge_pass_free)
    struct edge_pass pass = {.reading = reading,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .turn_changed = PTHREAD_COND_INITIALIZER};
    uint64_t total_bytes = 0;
    if (!plan_tasks(&pass, &total_bytes, error) || !allocate_columns(reading, error) ||
        !shape_table_init(&pass.shapes, reading, error))
        return false;
    for (unsigned i = 0; i < reading->work->threads; i++) {
        pass.workers[i].reading = reading;
        cursor_init(&pass.workers[i].cursor, heap->source);
    }
    progress_begin(&reading->work->progress, "reading references", total_bytes);
    if (!parallel_for(reading->work->threads, pass.first_spans.count - 1, run_task, &pass, error))
        return false;
    for (unsigned i = 0; i < reading->work->threads; i++) {
        shape_finder_merge(&pass.workers[i].shapes);
        heap->totals.dangling_references += pass.workers[i].dangling;
    }
    return ascending_set(&heap->graph.first_edge, heap->totals.object_count,
                         heap->graph.targets.count, error);
}
