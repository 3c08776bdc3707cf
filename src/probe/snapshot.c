/* Takes a snapshot: asks the binding for its roots, and then about each object once. */
#include "probe/heap_writer.h"
#include "probe/recorder.h"
#include "walk/bound_heap.h"
#include "walk/id_table.h"
#include "walk/sized.h"

#include <errno.h>

struct capture;

struct capture_sink {
    hf_sink sink;
    struct capture *capture;
};

struct capture {
    hf_heap *heap;
    struct heap_writer writer;
    hf_status status;
    bool traces;           /* the binding cannot list its objects, so references are followed */
    struct id_table found; /* if so; its order is that of the search */
};

static struct capture *capture_of(hf_sink *sink)
{
    return ((struct capture_sink *)sink)->capture;
}

/* Keeps the first failure. */
static bool succeeded(struct capture *capture, hf_status status)
{
    if (capture->status == HF_OK)
        capture->status = capture->writer.failure ? HF_IO_ERROR : status;
    return capture->status == HF_OK;
}

static bool note_object(struct capture *capture, hf_id id)
{
    return !capture->traces || !id || id_table_add(&capture->found, id) ||
           succeeded(capture, HF_NO_MEMORY);
}

static bool on_edge(hf_sink *sink, const struct hf_edge *edge)
{
    struct capture *capture = capture_of(sink);
    return heap_write_edge(&capture->writer, edge) && note_object(capture, edge->target);
}

static bool on_thread(hf_sink *sink, const struct hf_thread *thread)
{
    struct capture *capture = capture_of(sink);
    return heap_write_thread(&capture->writer, thread) && note_object(capture, thread->object);
}

static bool on_frame(hf_sink *sink, const struct hf_frame *frame)
{
    return heap_write_frame(&capture_of(sink)->writer, frame);
}

static bool on_field(hf_sink *sink, const struct hf_field *field)
{
    return heap_write_field(&capture_of(sink)->writer, field);
}

static bool on_array(hf_sink *sink, hf_type type, const void *elements, size_t count)
{
    return heap_write_array(&capture_of(sink)->writer, type, elements, count);
}

static bool on_string(hf_sink *sink, const char *text, size_t bytes, bool whole)
{
    return heap_write_string(&capture_of(sink)->writer, text, bytes, whole);
}

static const struct receivers REFERENCES = {on_edge, on_thread, .frame = on_frame};
static const struct receivers VALUES = {.field = on_field, on_array, on_string};

static const struct receivers ROOTS = {on_edge, on_thread, .frame = on_frame, .field = on_field};

/* The frames lie one after another, each as large as it says. */
bool hf_report_sample(hf_sink *sink, hf_id object, uint64_t bytes, const struct hf_frame *frames,
                      size_t frame_count)
{
    if (!sink || sink->closed || sink->receivers != &ROOTS)
        return sink && !sink->closed;
    struct heap_writer *writer = &capture_of(sink)->writer;
    const char *given = (const char *)frames;
    for (size_t i = 0; i < MIN(frame_count, HF_MOST_SITES); i++, given += sized_size(given)) {
        struct hf_frame frame = HF_FRAME_INIT;
        if (!sized_copy(&frame, given))
            break;
        heap_write_sample_frame(writer, &frame);
    }
    return heap_write_sample(writer, object, bytes);
}

static bool capture_object(struct capture *capture, hf_id id)
{
    const hf_heap *heap = capture->heap;
    struct capture_sink references = {{.receivers = &REFERENCES}, capture};
    struct capture_sink values = {{.receivers = &VALUES}, capture};
    struct hf_object object;
    hf_status status = heap_describe(heap, id, &object);
    if (status != HF_OK)
        return status == HF_NOT_FOUND || succeeded(capture, status);
    heap_write_object(&capture->writer, &object);
    return succeeded(capture, heap->binding.references(heap->context, id, &references.sink)) &&
           (!heap->binding.values ||
            succeeded(capture, heap->binding.values(heap->context, id, &values.sink)));
}

static bool on_object(hf_sink *sink, hf_id id)
{
    return capture_object(capture_of(sink), id);
}

/* The roots come first, so that a snapshot which is cut short still has them. */
static bool capture_all(struct capture *capture)
{
    static const struct receivers OBJECTS = {.object = on_object};
    const hf_heap *heap = capture->heap;
    struct capture_sink roots = {{.receivers = &ROOTS}, capture};
    struct capture_sink objects = {{.receivers = &OBJECTS}, capture};
    if (!succeeded(capture, heap->binding.roots(heap->context, &roots.sink)))
        return false;
    if (!capture->traces)
        return succeeded(capture, heap->binding.objects(heap->context, &objects.sink));
    for (size_t i = 0; i < capture->found.count; i++)
        if (!capture_object(capture, capture->found.entries[i].object))
            return false;
    return true;
}

/* A snapshot that fails gets no end. For HF_IO_ERROR, `*failure` is the output's, if it has one. */
static hf_status write_snapshot(hf_heap *heap, struct output *output, enum hfr_clock clock,
                                uint32_t number, int *failure)
{
    struct capture capture = {.heap = heap, .traces = !heap->binding.objects};
    capture.status =
        heap_writer_init(&capture.writer, output, number) ? heap_stop(heap) : HF_NO_MEMORY;
    if (capture.status == HF_OK) {
        if (heap_write_beginning(&capture.writer, clock_ticks(clock)) && capture_all(&capture))
            heap_write_end(&capture.writer, clock_ticks(clock));
        heap_resume(heap);
        succeeded(&capture, HF_OK);
    }
    *failure = capture.writer.failure;
    heap_writer_free(&capture.writer);
    id_table_free(&capture.found);
    return capture.status;
}

static hf_status admit(hf_recording *recording)
{
    GUEST_VISIT(visit);
    return recorder_admit(recording, &visit);
}

hf_status hf_record_snapshot(hf_recording *recording, hf_heap *heap)
{
    hf_status status = recording && heap ? admit(recording) : HF_BAD_ARGUMENT;
    if (status != HF_OK)
        return status;
    int saved_errno = errno;
    int failure = 0;
    status = write_snapshot(heap, &recording->output, recording->clock, ++recording->snapshot_count,
                            &failure);
    GUEST_VISIT(visit);
    visit.saved_errno = saved_errno;
    recorder_check(recording, failure);
    return status;
}

static int begin_own_file(struct output *output, const struct hf_snapshot_options *options)
{
    GUEST_VISIT(visit);
    struct output_header header = {options->runtime, options->language, HFR_CLOCK_MONOTONIC,
                                   .start = clock_take_point(HFR_CLOCK_MONOTONIC),
                                   .original = options->pid};
    int failure = options->path ? output_check_target(options->path)
                                : output_use(output, options->descriptor);
    if (!failure && options->path)
        failure = output_create_unpublished(output, options->path);
    return failure ? failure : output_begin(output, &header);
}

static int end_own_file(struct output *output, const char *path, bool whole)
{
    GUEST_VISIT(visit);
    output_set_state(output, HFR_FINISHED, 0);
    int failure = whole && path ? output_publish(output, path) : 0;
    (whole && !failure ? output_close : output_discard)(output);
    return failure;
}

hf_status hf_snapshot(hf_heap *heap, const struct hf_snapshot_options *options)
{
    struct hf_snapshot_options ours = {.size = sizeof ours};
    hf_status status = sized_read_options(&ours, options);
    if (status != HF_OK)
        return status;
    if (!heap || (ours.descriptor > 0 ? ours.path != NULL : !ours.path || !*ours.path))
        return HF_BAD_ARGUMENT;
    if (this_thread.busy)
        return HF_BUSY;
    int saved_errno = errno;
    struct output output = OUTPUT_CLOSED;
    int failure = begin_own_file(&output, &ours);
    if (!failure)
        status = write_snapshot(heap, &output, HFR_CLOCK_MONOTONIC, 1, &failure);
    int last_failure = end_own_file(&output, ours.path, !failure && status == HF_OK);
    failure = failure ? failure : last_failure;
    errno = failure ? failure : saved_errno;
    return failure ? HF_IO_ERROR : status;
}
