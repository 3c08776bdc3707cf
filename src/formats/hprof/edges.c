/* The second pass over the heap, on all cores: every object's references become edges.
 *
 * Where a task's edges belong is known only once all earlier tasks have counted theirs. So each
 * task decodes into a buffer, waits its turn to claim a place, and then copies. */
#include "formats/hprof/shapes.h"

#include <inttypes.h>

#define ELEMENTS_AT_ONCE 4096

struct edge_worker {
    _Alignas(64) struct cursor cursor;
    struct shape_finder shapes;
    const struct reading *reading;
    u32_array targets;
    struct ascending first_edge; /* counted from the task's first object and first edge */
    ARRAY(struct weak_edge) weak_edges;
    uint64_t dangling;
    size_t next_thread; /* the first whose object is not behind us */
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
        array_free(&worker->targets);
        ascending_free(&worker->first_edge);
        array_free(&worker->weak_edges);
    }
}

/* Writes the id's node at `out`, and returns where the next goes. */
HOT_INLINE uint32_t *emit(struct edge_worker *worker, const struct id_map *ids, uint32_t *out,
                          uint64_t id)
{
    if (!id)
        return out;
    *out = id_map_get(ids, id);
    if (LIKELY(*out != NONE))
        return out + 1;
    worker->dangling++;
    return out;
}

/* Returns where up to `count` edges may be written, or NULL. */
HOT_INLINE uint32_t *begin_edges(struct edge_worker *worker, size_t count, struct error *error)
{
    u32_array *targets = &worker->targets;
    return array_reserve(targets, targets->count + count, error) ? targets->at + targets->count
                                                                 : NULL;
}

HOT_INLINE void end_edges(struct edge_worker *worker, const uint32_t *end)
{
    worker->targets.count = (size_t)(end - worker->targets.at);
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
        struct weak_edge edge = {node, NONE, state->classes.at[type].referent_strength};
        emit(worker, &state->ids, &edge.to, load_id(data + plan->weak_offset, state->id_size));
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
    uint32_t count = plan->reference_count;
    const uint8_t *data = cursor_take(&worker->cursor, plan->data_size, error);
    uint32_t *out = data ? begin_edges(worker, (size_t)count + 1, error) : NULL;
    if (!out)
        return false;

    const uint32_t *offsets = reading->reference_offsets.at + plan->first_reference;
    for (uint32_t i = 0; i < count; i++)
        out = emit(worker, &reading->state->ids, out, load_id(data + offsets[i], id_size));
    *out = plan->class_edge;
    end_edges(worker, out + (plan->class_edge != NONE));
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
        count = MIN(left, ELEMENTS_AT_ONCE);
        const uint8_t *elements = cursor_take(&worker->cursor, count * id_size, error);
        uint32_t *out = elements ? begin_edges(worker, count, error) : NULL;
        if (!out)
            return false;
        for (size_t i = 0; i < count; i++)
            out = emit(worker, &reading->state->ids, out, load_id(elements + i * id_size, id_size));
        end_edges(worker, out);
    }
    uint32_t type = type_of(worker, record->class_id, reading->unknown_array_type);
    if (UNLIKELY(reading->heap->types.at[type].kind != TYPE_OBJECT_ARRAY))
        type = reading->unknown_array_type;
    uint32_t class_edge = reading->plans.at[type].class_edge;
    return (class_edge == NONE || array_push(&worker->targets, error, class_edge)) &&
           shape_find(&worker->shapes, type, record->length, shape, error);
}

static bool add_class_edge(void *context, const struct class_entry *entry, struct error *error)
{
    struct edge_worker *worker = context;
    if (entry->type != BASIC_OBJECT)
        return true;
    uint32_t *out = begin_edges(worker, 1, error);
    if (out)
        end_edges(worker, emit(worker, &worker->reading->state->ids, out, (uint64_t)entry->value));
    return out;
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
    for (size_t i = heap_first_frame(heap, thread);
         i < heap->frames.count && heap->frames.at[i].thread == thread; i++)
        if (!array_push(&worker->targets, error, heap->totals.object_count + (uint32_t)i))
            return false;
    return true;
}

HOT_INLINE bool read_span(struct edge_worker *worker, unsigned id_size, const struct span *span,
                          uint32_t task_first_node, struct error *error)
{
    struct cursor *cursor = &worker->cursor;
    uint32_t *shape_of = worker->reading->heap->shape_of.at;
    uint64_t *checkpoints = worker->reading->state->checkpoints.at;
    uint32_t thread_object = next_thread_object(worker);
    struct record record = {0};
    cursor_seek(cursor, span->offset, span->end);
    for (uint32_t node = span->first_node, end = node + span->object_count; node < end;) {
        if (node % CHECKPOINT_INTERVAL == 0)
            checkpoints[node / CHECKPOINT_INTERVAL] = cursor_offset(cursor);
        if (!read_record(cursor, id_size, &record, error))
            return false;
        if (UNLIKELY(!is_object_record(&record)))
            continue;
        uint32_t shape = 0;
        if (!ascending_set(&worker->first_edge, node - task_first_node, worker->targets.count,
                           error) ||
            !read_object(worker, id_size, node, &record, &shape, error))
            return false;
        if (UNLIKELY(node == thread_object)) {
            if (!add_frame_edges(worker, error))
                return false;
            thread_object = next_thread_object(worker);
        }
        shape_of[node++] = shape;
        shape_count(&worker->shapes, shape, record.id, record.body_size);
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
    while (next_thread_object(worker) < begin->first_node)
        worker->next_thread++;
    uint32_t object_count = end[-1].first_node + end[-1].object_count - begin->first_node;
    if (!shape_finder_begin_task(&worker->shapes, &pass->shapes, task, error) ||
        !array_resize(&worker->first_edge.low, object_count, error))
        return false;
    for (const struct span *span = begin; span < end; span++) {
        if (reading->state->id_size == 8 ? !read_span(worker, 8, span, begin->first_node, error)
                                         : !read_span(worker, 4, span, begin->first_node, error))
            return false;
        progress_advance(&reading->work->progress, span->end - span->offset);
    }
    return true;
}

/* The part of joining a task's edges to the graph that must happen in order. */
static bool claim_place(struct heap *heap, const struct edge_worker *worker, uint32_t first_node,
                        uint64_t *first_edge, struct error *error)
{
    struct graph *graph = &heap->graph;
    *first_edge = graph->targets.count;
    uint64_t end = *first_edge + worker->targets.count;
    if (end > graph->targets.capacity)
        return fail(error, "%s: the file changed while it was being read", heap->source->name);
    graph->targets.count = end;
    if (end >> 32 > graph->first_edge.carries.count)
        for (size_t i = 0; i < worker->first_edge.low.count; i++)
            if (!ascending_set(&graph->first_edge, first_node + i,
                               *first_edge + ascending_get(&worker->first_edge, i), error))
                return false;
    return array_append(&heap->weak_edges, worker->weak_edges.at, worker->weak_edges.count, error);
}

static bool run_task(void *context, unsigned worker_number, size_t task, struct error *error)
{
    struct edge_pass *pass = context;
    struct heap *heap = pass->reading->heap;
    struct edge_worker *worker = &pass->workers[worker_number];
    uint32_t first_node = pass->reading->state->spans.at[pass->first_spans.at[task]].first_node;
    uint64_t first_edge = 0;
    bool done = decode_task(pass, worker, task, error);

    /* Even a task that failed takes its turn, or later ones would wait for ever. */
    pthread_mutex_lock(&pass->lock);
    while (pass->turn != task)
        pthread_cond_wait(&pass->turn_changed, &pass->lock);
    done = done && claim_place(heap, worker, first_node, &first_edge, error);
    pass->turn++;
    pthread_cond_broadcast(&pass->turn_changed);
    pthread_mutex_unlock(&pass->lock);
    if (!done)
        return false;

    uint32_t *low = heap->graph.first_edge.low.at + first_node;
    for (size_t i = 0; i < worker->first_edge.low.count; i++)
        low[i] = worker->first_edge.low.at[i] + (uint32_t)first_edge;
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
