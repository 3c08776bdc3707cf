/* The second pass: references become edges. An object's frames come before its other targets. */
#include "formats/recording/reading.h"

#define PROGRESS_STEP 4096

struct edge_pass {
    struct hfr_reading *reading;
    uint32_t node; /* NONE among the roots */
    hf_id id;
    bool in_frame;
    size_t next_frame;
};

static bool begin_object(struct edge_pass *pass, struct body *body)
{
    struct heap *heap = pass->reading->heap;
    struct error *error = pass->reading->error;
    if (pass->node != NONE && !graph_end_node(&heap->graph, error))
        return false;
    pass->node++;
    pass->id = body_number(body);
    pass->in_frame = false;
    if (pass->node % PROGRESS_STEP == 0)
        progress_advance(&pass->reading->work->progress, PROGRESS_STEP);
    for (; pass->next_frame < heap->frames.count &&
           heap->threads.at[heap->frames.at[pass->next_frame].thread].node == pass->node;
         pass->next_frame++)
        if (!array_push(&heap->graph.targets, error,
                        heap->totals.object_count + (uint32_t)pass->next_frame))
            return false;
    return true;
}

static bool add_edge(const struct edge_pass *pass, struct body *body)
{
    struct hfr_reading *reading = pass->reading;
    struct heap *heap = reading->heap;
    struct edge_record edge = decode_edge(reading->state, body, pass->id);
    if (pass->in_frame && is_local(&edge))
        return true;
    uint32_t target = id_map_get(&reading->state->ids, edge.target);
    if (target == NONE) {
        heap->totals.dangling_references++;
        return true;
    }
    return edge.strength == STRONG
               ? array_push(&heap->graph.targets, reading->error, target)
               : array_push(&heap->weak_edges, reading->error,
                            (struct weak_edge){pass->node, target, edge.strength});
}

bool hfr_read_edges(struct hfr_reading *reading)
{
    struct heap *heap = reading->heap;
    struct edge_pass pass = {.reading = reading, .node = NONE};
    struct record_reader reader = read_from_start(reading);
    progress_begin(&reading->work->progress, "reading references", heap->totals.object_count);
    if (!graph_begin(&heap->graph, reading->error))
        return false;
    for (struct heap_record record; record_reader_next(&reader, &record);) {
        pass.in_frame |= record.kind == HFR_HEAP_FRAME;
        if ((record.kind == HFR_HEAP_OBJECT && !begin_object(&pass, &record.body)) ||
            (record.kind == HFR_HEAP_EDGE && pass.node != NONE && !add_edge(&pass, &record.body)))
            return false;
    }
    return !reader.failed && (pass.node == NONE || graph_end_node(&heap->graph, reading->error)) &&
           (pass.node + 1 == heap->totals.object_count ||
            fail(reading->error, "%s: the file changed while it was being read",
                 heap->source->name));
}
