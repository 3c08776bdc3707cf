/* The second pass over the heap, on all cores: every object's references become edges.
 *
 * Where a task's edges belong is known only once all earlier tasks have counted theirs. So each
 * task decodes into a buffer, waits its turn to claim a place, and then copies. */
#include "base/parallel.h"
#include "formats/hprof/references.h"

struct edge_pass {
    struct reading *reading;
    struct shape_table shapes;
    u64_array first_spans; /* of each task, and then the end */
    struct edge_worker workers[MAX_THREADS];
    struct turns turns;
};

static void edge_pass_free(struct edge_pass *pass)
{
    shape_table_free(&pass->shapes);
    array_free(&pass->first_spans);
    for (size_t i = 0; i < MAX_THREADS; i++)
        edge_worker_free(&pass->workers[i]);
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
    const struct span *spans = pass->reading->state->spans.at;
    bool done = shape_finder_begin_task(&worker->shapes, &pass->shapes, task, error) &&
                decode_spans(worker, spans + pass->first_spans.at[task],
                             spans + pass->first_spans.at[task + 1], error);

    turn_await(&pass->turns, task);
    done = done && claim_place(heap, worker, &first_edge, error);
    turn_pass(&pass->turns);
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
    struct edge_pass pass = {.reading = reading, .turns = FIRST_TURN};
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
