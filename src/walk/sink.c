#include "walk/sink.h"

#include "walk/private.h"
#include "walk/sized.h"

size_t element_size_of(hf_type type)
{
    switch (type) {
    case HF_BOOLEAN:
    case HF_BYTE:
        return 1;
    case HF_CHAR:
    case HF_SHORT:
        return 2;
    case HF_INT:
    case HF_FLOAT:
        return 4;
    case HF_LONG:
    case HF_DOUBLE:
        return 8;
    default:
        return 0;
    }
}

static bool is_open(const hf_sink *sink)
{
    return sink && !sink->closed;
}

static bool go_on_if(hf_sink *sink, bool wanted)
{
    sink->closed |= !wanted;
    return !sink->closed;
}

static bool report_unusual_edge(hf_sink *sink, const struct hf_edge *given)
{
    struct hf_edge edge = HF_EDGE_INIT;
    if (!sized_copy(&edge, given) || !edge.target)
        return true;
    edge.index = MAX(edge.index, HF_UNKNOWN);
    edge.strength = (unsigned)edge.strength <= HF_PHANTOM ? edge.strength : HF_STRONG;
    return go_on_if(sink, sink->receivers->edge(sink, &edge));
}

bool hf_report_edge(hf_sink *sink, const struct hf_edge *edge)
{
    if (!is_open(sink) || !sink->receivers->edge)
        return is_open(sink);
    if (LIKELY(edge && edge->size == sizeof *edge && edge->target && edge->index >= HF_UNKNOWN &&
               (unsigned)edge->strength <= HF_PHANTOM))
        return go_on_if(sink, sink->receivers->edge(sink, edge));
    return report_unusual_edge(sink, edge);
}

bool hf_report_thread(hf_sink *sink, const struct hf_thread *thread)
{
    struct hf_thread ours = HF_THREAD_INIT;
    if (!is_open(sink) || !sink->receivers->thread)
        return is_open(sink);
    /* Even a senseless report ends the thread before it, whose locals the next are not. */
    sized_copy(&ours, thread);
    ours.id = MAX(ours.id, HF_UNKNOWN);
    return go_on_if(sink, sink->receivers->thread(sink, &ours));
}

bool hf_report_frame(hf_sink *sink, const struct hf_frame *frame)
{
    struct hf_frame ours = HF_FRAME_INIT;
    if (!is_open(sink) || !sink->receivers->frame)
        return is_open(sink);
    sized_copy(&ours, frame);
    ours.depth = MAX(ours.depth, HF_UNKNOWN);
    ours.location = MAX(ours.location, HF_UNKNOWN);
    ours.line = ours.line > 0 || ours.line == HF_LINE_NATIVE ? ours.line : HF_UNKNOWN;
    return go_on_if(sink, sink->receivers->frame(sink, &ours));
}

bool hf_report_field(hf_sink *sink, const struct hf_field *field)
{
    struct hf_field ours = HF_FIELD_INIT;
    if (!is_open(sink) || !sink->receivers->field || !sized_copy(&ours, field) ||
        !element_size_of(ours.type))
        return is_open(sink);
    ours.index = MAX(ours.index, HF_UNKNOWN);
    return go_on_if(sink, sink->receivers->field(sink, &ours));
}

bool hf_report_array(hf_sink *sink, hf_type type, const void *elements, size_t count)
{
    static const int64_t NO_ELEMENTS[1];
    size_t size = element_size_of(type);
    if (!is_open(sink) || !sink->receivers->array || !size || count > PTRDIFF_MAX / size ||
        (count && (!elements || (uintptr_t)elements % size)))
        return is_open(sink);
    return go_on_if(sink,
                    sink->receivers->array(sink, type, count ? elements : NO_ELEMENTS, count));
}

bool hf_report_string(hf_sink *sink, const char *text, size_t bytes, bool whole)
{
    if (!is_open(sink) || !sink->receivers->string || bytes > PTRDIFF_MAX || (bytes && !text))
        return is_open(sink);
    return go_on_if(sink, sink->receivers->string(sink, bytes ? text : "", bytes, whole));
}

bool hf_report_object(hf_sink *sink, hf_id object)
{
    if (!is_open(sink) || !sink->receivers->object || !object)
        return is_open(sink);
    return go_on_if(sink, sink->receivers->object(sink, object));
}

void hf_report_coming(hf_sink *sink, uint64_t number)
{
    if (sink && sink->receivers->coming)
        sink->receivers->coming(sink, number);
}
