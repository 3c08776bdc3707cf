#include "events/trace.h"

#include <inttypes.h>

/* Far above any real stack. */
#define MOST_FRAMES ((size_t)1 << 24)

struct reading {
    struct trace *trace;
    struct error *error;
    double nanoseconds_per_tick;
    uint32_t stream; /* of the last event, and the strand that was on it */
    uint32_t strand;
    struct trace_notice
        notice; /* used again, since to clear it all would take longer than to read */
    size_t columns_used;
};

bool recording_has_trace(const struct recorded *recorded)
{
    return recorded_kind(recorded, HFR_STRAND_EVENT) != UINT64_MAX;
}

void trace_free(struct trace *trace)
{
    for (size_t i = 0; i < trace->strands.count; i++)
        array_free(&trace->strands.at[i].frames);
    array_free(&trace->strands);
    map_free(&trace->strands_by_id);
    map_free(&trace->strands_by_stream);
}

static bool switch_strand(struct reading *reading, int64_t id, hf_name name)
{
    struct trace *trace = reading->trace;
    struct trace_strand *left =
        reading->strand == NONE ? NULL : &trace->strands.at[reading->strand];
    if (left && !left->frames.count)
        array_free(&left->frames);
    reading->strand = map_get(&trace->strands_by_id, (uint64_t)id);
    if (reading->strand == NONE) {
        reading->strand = (uint32_t)trace->strands.count;
        if (!map_put(&trace->strands_by_id, (uint64_t)id, reading->strand, reading->error) ||
            !array_push(&trace->strands, reading->error, (struct trace_strand){.id = id}))
            return false;
    }
    if (name)
        trace->strands.at[reading->strand].name = name;
    return map_put(&trace->strands_by_stream, reading->stream, reading->strand, reading->error);
}

HOT_INLINE bool end_frame(struct reading *reading, struct trace_notice *notice)
{
    struct trace *trace = reading->trace;
    struct trace_strand *strand = &trace->strands.at[notice->strand];
    notice->frame = &strand->frames.at[strand->frames.count - 1];
    if (!trace->visit(trace->context, notice, reading->error))
        return false;
    if (--strand->frames.count)
        notice->frame[-1].inner_time += notice->time - notice->frame->entered;
    return true;
}

static bool infer_exits(struct reading *reading, uint32_t number, uint64_t kept, uint64_t time)
{
    const struct trace_strand *strand = &reading->trace->strands.at[number];
    while (strand->frames.count > kept) {
        struct trace_notice notice = {
            HF_EXITED, time, number,
            .columns = {[HFR_NOTICE_METHOD] = strand->frames.at[strand->frames.count - 1].method,
                        [HFR_NOTICE_DETAIL] = true}};
        if (!end_frame(reading, &notice))
            return false;
    }
    return true;
}

HOT_INLINE bool begin_frame(struct reading *reading, struct trace_notice *notice)
{
    struct trace *trace = reading->trace;
    struct trace_strand *strand = &trace->strands.at[notice->strand];
    if (strand->frames.count == MOST_FRAMES)
        return fail(reading->error, "%s: the trace has a stack of more than %zu frames",
                    trace->recorded->recording.source->name, MOST_FRAMES);
    if (!array_push(&strand->frames, reading->error,
                    (struct trace_frame){(hf_method)notice->columns[HFR_NOTICE_METHOD], NONE,
                                         notice->time, 0, notice_is_synthetic(notice)}))
        return false;
    notice->frame = &strand->frames.at[strand->frames.count - 1];
    return trace->visit(trace->context, notice, reading->error);
}

/* Where blocks are missing, an end may be of a frame whose entry is gone. */
static bool infer_entry(struct reading *reading, const struct trace_notice *end)
{
    struct trace_notice entry = {
        HF_ENTERED, end->time, end->strand,
        .columns = {
            [HFR_NOTICE_METHOD] = end->columns[HFR_NOTICE_METHOD], [HFR_NOTICE_DETAIL] = true}};
    return begin_frame(reading, &entry);
}

HOT_INLINE bool take_notice(struct reading *reading, struct event *event, hf_happening kind)
{
    struct trace *trace = reading->trace;
    struct trace_strand *strand = &trace->strands.at[reading->strand];
    uint64_t start = trace->recorded->recording.process.start_ticks;
    double time = (double)(MAX(event->ticks, start) - start) * reading->nanoseconds_per_tick;
    struct trace_notice *notice = &reading->notice;
    size_t count = 0;
    for (; count < HFR_NOTICE_COLUMNS && body_size(&event->values); count++)
        notice->columns[count] = body_number(&event->values);
    for (; reading->columns_used > count; reading->columns_used--)
        notice->columns[reading->columns_used - 1] = 0;
    reading->columns_used = count;
    notice->kind = kind;
    notice->strand = reading->strand;
    notice->time = MAX((uint64_t)(int64_t)MIN(time, 0x1p62), trace->last_time);
    trace->last_time = strand->last_time = notice->time;
    trace->first_time = MIN(trace->first_time, notice->time);
    if (kind == HF_ENTERED)
        return begin_frame(reading, notice);
    notice->frame = strand->frames.count ? &strand->frames.at[strand->frames.count - 1] : NULL;
    if (!(kind & HF_CALLS))
        return trace->visit(trace->context, notice, reading->error);
    bool is_open = notice->frame && notice->frame->method == notice->columns[HFR_NOTICE_METHOD];
    return (is_open || infer_entry(reading, notice)) && end_frame(reading, notice);
}

static bool take_event(struct reading *reading, struct event *event)
{
    struct trace *trace = reading->trace;
    if (event->thread != reading->stream) {
        reading->stream = event->thread;
        reading->strand = map_get(&trace->strands_by_stream, event->thread);
    }
    unsigned bit = 0;
    while (bit < HFR_NOTICE_KINDS && trace->kinds[bit] != event->kind)
        bit++;
    if (bit < HFR_NOTICE_KINDS)
        return (reading->strand != NONE || switch_strand(reading, -(int64_t)event->thread, 0)) &&
               take_notice(reading, event, 1U << bit);
    if (event->kind == trace->strand_kind) {
        int64_t id = (int64_t)body_number(&event->values);
        return switch_strand(reading, id, body_small_number(&event->values));
    }
    if (event->kind != trace->gap_kind)
        return !trace->visit_other || trace->visit_other(trace->context, event, reading->error);
    trace->gaps++;
    return reading->strand == NONE ||
           infer_exits(reading, reading->strand, body_number(&event->values),
                       trace->strands.at[reading->strand].last_time);
}

bool trace_read(struct trace *trace, struct error *error)
{
    static const char *const NAMES[HFR_NOTICE_KINDS] = HFR_NOTICE_EVENTS;
    const struct recorded *recorded = trace->recorded;
    const struct definitions *definitions = &recorded->definitions;
    for (size_t i = 0; i < HFR_NOTICE_KINDS; i++)
        trace->kinds[i] = recorded_kind(recorded, NAMES[i]);
    trace->strand_kind = recorded_kind(recorded, HFR_STRAND_EVENT);
    trace->gap_kind = recorded_kind(recorded, HFR_GAP_EVENT);
    trace->first_time = UINT64_MAX;

    struct reading reading = {
        trace, error, (double)definitions->clock_nanoseconds / (double)definitions->clock_ticks, 0,
        .strand = NONE};
    SCOPED(event_reader_free) struct event_reader reader = {0};
    if (!event_reader_init(&reader, &recorded->recording, error))
        return false;
    for (struct event event; !trace->is_done && event_reader_next(&reader, &event);)
        if (!take_event(&reading, &event))
            return false;
    trace->first_time = MIN(trace->first_time, trace->last_time);
    for (uint32_t i = 0; !reader.failed && !trace->is_done && i < trace->strands.count; i++)
        if (!infer_exits(&reading, i, 0, trace->last_time))
            return false;
    return !reader.failed;
}

void add_symbol_name(struct text *text, const struct definitions *definitions, uint64_t symbol)
{
    const struct recorded_method *method = defined_method(definitions, symbol);
    const char *class_name = method ? defined_name(definitions, method->class_name) : "";
    const char *name = method ? defined_name(definitions, method->name) : "";
    text_printf(text, "%s%s%s", class_name, *class_name && *name ? "." : "",
                *class_name || *name ? name : "(unknown)");
}

void add_strand_name(struct text *text, const struct trace *trace, uint32_t strand)
{
    const char *name =
        defined_thread_name(&trace->recorded->definitions, trace->strands.at[strand].name);
    if (*name)
        text_add(text, name);
    else
        text_printf(text, "#%" PRId64, trace->strands.at[strand].id);
}

bool symbol_matches(struct symbol_filter *filter, uint64_t symbol)
{
    uint32_t answer = filter->pattern ? map_get(&filter->answers, symbol) : true;
    if (answer != NONE)
        return answer;
    SCOPED_TEXT struct text name = {0};
    struct error ignored;
    add_symbol_name(&name, filter->definitions, symbol);
    answer = name_is_like(filter->pattern, text_string(&name));
    map_put(&filter->answers, symbol, answer, &ignored);
    return answer;
}

void symbol_filter_free(struct symbol_filter *filter)
{
    map_free(&filter->answers);
}
