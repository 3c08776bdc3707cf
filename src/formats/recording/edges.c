/* The second pass: references become edges. An object's frames come before its other targets.
 * Batches are decoded on all cores, and each then joins the graph in its turn. */
#include "formats/recording/reading.h"

/* A thread's own. */
struct batch_edges {
    u8_array bytes;
    u32_array targets;
    u32_array first_edge; /* of each object that begins in the batch, in those */
    ARRAY(struct weak_edge) weak_edges;
    uint64_t dangling;

    uint32_t node; /* whose records these are; NONE before the first object */
    hf_id holder;
    bool in_frame;     /* a suspended stack's locals are roots of its frames already */
    size_t next_frame; /* the first that no thread's object refers to yet */
    char apart[64];    /* keeps the next thread's off its cache lines */
};

struct edge_pass {
    const struct hfr_reading *reading;
    ARRAY(struct batch_edges) workers;
    struct turns turns;
};

static void edge_pass_free(struct edge_pass *pass)
{
    for (struct batch_edges *at = pass->workers.at; at < array_end(&pass->workers); at++) {
        array_free(&at->bytes);
        array_free(&at->targets);
        array_free(&at->first_edge);
        array_free(&at->weak_edges);
    }
    array_free(&pass->workers);
}

HOT_INLINE bool begin_object(struct batch_edges *edges, const struct heap *heap, hf_id id,
                             struct error *error)
{
    edges->node++;
    edges->holder = id;
    edges->in_frame = false;
    if (!array_push(&edges->first_edge, error, (uint32_t)edges->targets.count))
        return false;
    while (UNLIKELY(heap_frame_is_held_by(heap, edges->next_frame, edges->node)))
        if (!array_push(&edges->targets, error,
                        heap->totals.object_count + (uint32_t)edges->next_frame++))
            return false;
    return true;
}

HOT_INLINE bool add_edge(struct batch_edges *edges, const struct id_map *ids,
                         struct edge_record edge, struct error *error)
{
    if (UNLIKELY(edges->node == NONE || (edges->in_frame && is_local(&edge))))
        return true;
    uint32_t target = id_map_get(ids, edge.target);
    if (UNLIKELY(target == NONE)) {
        edges->dangling++;
        return true;
    }
    return LIKELY(edge.strength == STRONG)
               ? array_push(&edges->targets, error, target)
               : array_push(&edges->weak_edges, error,
                            (struct weak_edge){edges->node, target, edge.strength});
}

static bool decode_part(struct batch_edges *edges, const struct hfr_reading *reading,
                        struct hfr_part part, struct error *error)
{
    const struct heap *heap = reading->heap;
    const struct hfr_state *state = reading->state;
    size_t size = part.end - part.begin;
    if (!array_reserve(&edges->bytes, size + 1, error) ||
        !source_read(reading->recording->source, part.begin, edges->bytes.at, size, error))
        return false;
    for (struct body rest = body_of(edges->bytes.at, size); body_size(&rest);) {
        struct heap_record record;
        if (!take_record(&rest, part.end, &record))
            return fail_record(heap->source, record.offset, error);
        if (record.kind == HFR_HEAP_EDGE) {
            struct edge_record edge = decode_edge(state, &record.body, edges->holder);
            if (UNLIKELY(record.body.damaged))
                return fail_value(heap->source, record.offset, error);
            if (!add_edge(edges, &state->ids, edge, error))
                return false;
        } else if (record.kind == HFR_HEAP_OBJECT) {
            if (!begin_object(edges, heap, body_number(&record.body), error))
                return false;
        } else if (record.kind == HFR_HEAP_FRAME) {
            edges->in_frame = true;
        }
    }
    return true;
}

static bool decode_batch(struct batch_edges *edges, const struct hfr_reading *reading, size_t batch,
                         struct error *error)
{
    const struct heap *heap = reading->heap;
    const struct hfr_state *state = reading->state;
    const struct batch_start *start = &reading->batches.at[batch];
    edges->targets.count = edges->first_edge.count = edges->weak_edges.count = edges->dangling = 0;
    edges->node = start->objects - 1;
    edges->holder = start->holder;
    edges->in_frame = start->in_frame;
    edges->next_frame = heap_first_frame(
        heap, (uint32_t)FIRST_ROW(heap->threads, struct thread, node, start->objects));
    for (size_t i = 0; i < parts_in_batch(state, batch); i++)
        if (!decode_part(edges, reading, state->parts.at[batch * BATCH_PARTS + i], error))
            return false;
    return edges->first_edge.count == start[1].objects - start->objects ||
           fail(error, "%s: the file changed while it was being read", heap->source->name);
}

static bool join_batch(struct heap *heap, uint32_t first_node, const struct batch_edges *edges,
                       struct error *error)
{
    struct graph *graph = &heap->graph;
    uint64_t before = graph->targets.count;
    for (size_t i = 0; i < edges->first_edge.count; i++)
        if (!ascending_set(&graph->first_edge, first_node + i, before + edges->first_edge.at[i],
                           error))
            return false;
    heap->totals.dangling_references += edges->dangling;
    return array_append(&graph->targets, edges->targets.at, edges->targets.count, error) &&
           array_append(&heap->weak_edges, edges->weak_edges.at, edges->weak_edges.count, error);
}

static bool read_batch(void *context, unsigned worker, size_t batch, struct error *error)
{
    struct edge_pass *pass = context;
    const struct hfr_reading *reading = pass->reading;
    struct batch_edges *edges = &pass->workers.at[worker];
    bool done = decode_batch(edges, reading, batch, error);

    turn_await(&pass->turns, batch);
    done = done && join_batch(reading->heap, reading->batches.at[batch].objects, edges, error);
    turn_pass(&pass->turns);
    progress_advance(&reading->work->progress, 1);
    return done;
}

bool hfr_read_edges(struct hfr_reading *reading)
{
    SCOPED(edge_pass_free) struct edge_pass pass = {reading, .turns = FIRST_TURN};
    struct heap *heap = reading->heap;
    struct graph *graph = &heap->graph;
    struct error *error = reading->error;
    size_t objects = heap->totals.object_count;
    size_t batches = batch_count(reading->state);
    progress_begin(&reading->work->progress, "reading references", batches);
    return array_resize(&pass.workers, reading->work->threads, error) &&
           array_reserve(&graph->first_edge.low, (size_t)graph->root + 2, error) &&
           array_resize(&graph->first_edge.low, objects + 1, error) &&
           array_reserve(&graph->targets,
                         reading->edge_records + heap->frames.count + heap->threads.count + 1,
                         error) &&
           parallel_for(reading->work->threads, batches, read_batch, &pass, error) &&
           ascending_set(&graph->first_edge, objects, graph->targets.count, error);
}
