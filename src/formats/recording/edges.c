/* The second pass: references become edges. An object's frames come before its other targets. */
#include "formats/recording/reading.h"

#define PROGRESS_STEP 4096

bool hfr_read_edges(struct hfr_reading *reading)
{
    struct heap *heap = reading->heap;
    struct heap_builder *builder = &reading->builder;
    struct record_reader reader = read_from_start(reading);
    hf_id holder = 0;
    bool in_frame = false; /* a suspended stack's locals are roots of its frames already */
    progress_begin(&reading->work->progress, "reading references", heap->totals.object_count);
    for (struct heap_record record; record_reader_next(&reader, &record);) {
        in_frame |= record.kind == HFR_HEAP_FRAME;
        if (record.kind == HFR_HEAP_OBJECT) {
            holder = body_number(&record.body);
            in_frame = false;
            if (builder->begun % PROGRESS_STEP == 0)
                progress_advance(&reading->work->progress, PROGRESS_STEP);
            if (!builder_begin_edges(builder, reading->error))
                return false;
        } else if (record.kind == HFR_HEAP_EDGE && builder->begun) {
            struct edge_record edge = decode_edge(reading->state, &record.body, holder);
            if (in_frame && is_local(&edge))
                continue;
            uint32_t target = id_map_get(&reading->state->ids, edge.target);
            heap->totals.dangling_references += target == NONE;
            if (!builder_add_edge(builder, target, edge.strength, reading->error))
                return false;
        }
    }
    return !reader.failed && builder_end_edges(builder, reading->error);
}
