/* The first pass over the heap, on all cores. It steps from record to record and keeps only ids,
 * classes and roots. It also cuts long segments into spans, so that the second pass is parallel
 * even when the whole dump is one segment. */
#include "formats/hprof/reading.h"

#include <inttypes.h>

struct scan_task {
    size_t first_segment;
    size_t end_segment;

    /* Results. Nodes count from the task's first object. */
    unsigned worker;
    size_t first_run;
    size_t end_run;
    uint64_t object_count;
    uint64_t id_bits;
    uint64_t reference_bytes;
    enum space space;
    ARRAY(struct span) spans;
    ARRAY(struct class_record) classes;
    ARRAY(struct root_record) roots;
};

struct scan_worker {
    _Alignas(64) struct cursor cursor;
    id_runs runs;
};

struct scan {
    struct reading *reading;
    ARRAY(struct scan_task) tasks;
    struct scan_worker workers[MAX_THREADS];
};

static void scan_free(struct scan *scan)
{
    for (size_t i = 0; i < scan->tasks.count; i++) {
        array_free(&scan->tasks.at[i].spans);
        array_free(&scan->tasks.at[i].classes);
        array_free(&scan->tasks.at[i].roots);
    }
    array_free(&scan->tasks);
    for (size_t i = 0; i < MAX_THREADS; i++) {
        cursor_free(&scan->workers[i].cursor);
        array_free(&scan->workers[i].runs);
    }
}

static bool keep_rare(struct scan_task *task, struct record record, uint64_t offset, uint32_t node,
                      struct error *error)
{
    if (record.tag == TAG_CLASS)
        return array_push(&task->classes, error, (struct class_record){offset, node});
    if (record.tag == TAG_HEAP_INFO)
        task->space = record.space;
    if (record.tag == TAG_HEAP_INFO || record.tag == TAG_UNREACHABLE)
        return true;
    struct root_record root = {record.id, record.root_kind, record.thread_serial, record.detail,
                               record.handle};
    return array_push(&task->roots, error, root);
}

struct scan_totals {
    uint64_t id_bits;
    uint64_t reference_bytes;
    uint32_t node;
};

HOT_INLINE bool add_object(struct scan_totals *totals, struct id_collector *collector,
                           const struct record *record, unsigned id_size, struct error *error)
{
    totals->id_bits |= record->id;
    totals->reference_bytes += record->tag == TAG_PRIMITIVE_ARRAY ? 0 : record->body_size + id_size;
    totals->node++;
    return id_collector_add(collector, record->id, error);
}

/* The fast path: instances and arrays that begin in the next `length` bytes and lie wholly in the
 * cursor's window, with all that changes kept in registers. */
HOT_INLINE bool scan_plain_objects(struct scan_totals *totals, struct id_collector *collector,
                                   struct cursor *cursor, unsigned id_size, uint64_t length,
                                   struct error *error)
{
    const uint8_t *at = cursor->at;
    const uint8_t *end = cursor->end;
    size_t room = (size_t)(end - at);
    const uint8_t *stop = at + MIN(length, room - MIN(room, LONGEST_OBJECT_HEAD));
    struct id_collector own = *collector;
    for (struct record record = {0}; at < stop && object_head_size(*at, id_size);) {
        decode_object_head(at, id_size, &record);
        const uint8_t *body = at + object_head_size(record.tag, id_size);
        if (record.body_size > (size_t)(end - body) ||
            (record.tag == TAG_PRIMITIVE_ARRAY && !primitive_size(record.element_type)))
            break;
        if (!add_object(totals, &own, &record, id_size, error))
            return false;
        at = body + record.body_size;
    }
    *collector = own;
    cursor->at = at;
    return true;
}

/* Scans about TASK_BYTES. The span ends after the last whole record, even on failure. */
HOT_INLINE bool scan_span(struct scan_task *task, struct cursor *cursor, unsigned id_size,
                          struct id_collector *collector, struct span *span, struct error *error)
{
    uint64_t stop = MIN(cursor->limit, span->offset + TASK_BYTES);
    uint64_t offset = span->offset;
    struct scan_totals totals = {.node = span->first_node};
    for (struct record record = {0}; offset < stop; offset = cursor_offset(cursor)) {
        if (!scan_plain_objects(&totals, collector, cursor, id_size, stop - offset, error) ||
            (offset = cursor_offset(cursor)) >= stop)
            break;
        if (!read_record(cursor, id_size, &record, error) ||
            !skip_body(cursor, id_size, &record, error))
            break;
        if (UNLIKELY(record.tag == TAG_CLASS || !is_object_record(&record))) {
            if (!keep_rare(task, record, offset, totals.node, error))
                break;
            if (record.tag != TAG_CLASS)
                continue;
            record.body_size = cursor_offset(cursor) - offset;
        }
        if (!add_object(&totals, collector, &record, id_size, error))
            break;
    }
    span->end = offset;
    span->object_count = totals.node - span->first_node;
    task->id_bits |= totals.id_bits;
    task->reference_bytes += totals.reference_bytes;
    return offset >= stop;
}

static bool scan_segment(struct reading *reading, struct scan_task *task, struct cursor *cursor,
                         struct id_collector *collector, const struct segment *segment,
                         struct error *error)
{
    cursor_seek(cursor, segment->offset, segment->end);
    cursor->overran = false;
    for (bool whole = true; whole && !cursor_at_limit(cursor);) {
        struct span span = {.offset = cursor_offset(cursor),
                            .first_node = (uint32_t)task->object_count,
                            .space = task->space};
        whole = reading->state->id_size == 8 ? scan_span(task, cursor, 8, collector, &span, error)
                                             : scan_span(task, cursor, 4, collector, &span, error);
        if (!whole && !(segment->cut && cursor->overran))
            return false;
        task->object_count += span.object_count;
        if (span.object_count && !array_push(&task->spans, error, span))
            return false;
        progress_advance(&reading->work->progress, span.end - span.offset);
    }
    return true;
}

static bool run_task(void *context, unsigned worker_number, size_t index, struct error *error)
{
    struct scan *scan = context;
    struct scan_task *task = &scan->tasks.at[index];
    struct scan_worker *worker = &scan->workers[worker_number];
    struct id_collector collector = {.runs = &worker->runs};
    task->worker = worker_number;
    task->first_run = worker->runs.count;
    for (size_t i = task->first_segment; i < task->end_segment; i++)
        if (!scan_segment(scan->reading, task, &worker->cursor, &collector,
                          &scan->reading->catalog.segments.at[i], error))
            return false;
    bool flushed = id_collector_flush(&collector, error);
    task->end_run = worker->runs.count;
    return flushed;
}

static bool plan_tasks(struct scan *scan, uint64_t *total_bytes, struct error *error)
{
    const struct catalog *catalog = &scan->reading->catalog;
    for (size_t next = 0; next < catalog->segments.count;) {
        struct scan_task task = {.first_segment = next};
        uint64_t bytes = 0;
        for (; next < catalog->segments.count && bytes < TASK_BYTES; next++)
            bytes += catalog->segments.at[next].end - catalog->segments.at[next].offset;
        task.end_segment = next;
        *total_bytes += bytes;
        if (!array_push(&scan->tasks, error, task))
            return false;
    }
    return true;
}

static bool merge_task(struct reading *reading, struct scan_task *task, uint32_t first_node,
                       struct error *error)
{
    for (size_t i = 0; i < task->spans.count; i++)
        task->spans.at[i].first_node += first_node;
    for (size_t i = 0; i < task->classes.count; i++)
        task->classes.at[i].node += first_node;
    reading->id_bits |= task->id_bits;
    reading->most_edges += task->reference_bytes / reading->state->id_size;
    return array_append(&reading->state->spans, task->spans.at, task->spans.count, error) &&
           array_append(&reading->class_records, task->classes.at, task->classes.count, error) &&
           array_append(&reading->root_records, task->roots.at, task->roots.count, error);
}

static bool merge_tasks(struct scan *scan, struct error *error)
{
    struct reading *reading = scan->reading;
    const struct source *source = reading->heap->source;
    SCOPED_ARRAY ARRAY(struct id_run_range) ranges = {0};
    uint64_t object_count = 0;
    for (size_t i = 0; i < scan->tasks.count; i++) {
        struct scan_task *task = &scan->tasks.at[i];
        if (!merge_task(reading, task, (uint32_t)object_count, error))
            return false;
        object_count += task->object_count;
        const struct id_run *runs = scan->workers[task->worker].runs.at;
        if (task->object_count &&
            !array_push(&ranges, error,
                        (struct id_run_range){runs + task->first_run, runs + task->end_run}))
            return false;
    }
    /* Each root may need a frame node. */
    if (object_count + reading->root_records.count >= MAX_NODES)
        return fail(error, "%s: %" PRIu64 " objects are more than the limit of %u", source->name,
                    object_count, MAX_NODES);
    if (!object_count)
        return fail(error, "%s: the heap dump at offset %" PRIu64 " %s", source->name,
                    reading->catalog.segments.at[0].offset,
                    reading->catalog.truncated ? "is cut short before its first object"
                                               : "has no objects");
    reading->heap->totals.object_count = (uint32_t)object_count;
    progress_begin(&reading->work->progress, "numbering objects", 0);
    return heap_expect(object_count, reading->most_edges, error) &&
           id_map_build(&reading->state->ids, ranges.at, ranges.count, (uint32_t)object_count,
                        error);
}

bool hprof_scan(struct reading *reading, struct error *error)
{
    SCOPED(scan_free) struct scan scan = {.reading = reading};
    uint64_t total_bytes = 0;
    if (!plan_tasks(&scan, &total_bytes, error))
        return false;
    for (unsigned i = 0; i < reading->work->threads; i++)
        cursor_init(&scan.workers[i].cursor, reading->heap->source);
    progress_begin(&reading->work->progress, "finding objects", total_bytes);
    return parallel_for(reading->work->threads, scan.tasks.count, run_task, &scan, error) &&
           merge_tasks(&scan, error);
}
