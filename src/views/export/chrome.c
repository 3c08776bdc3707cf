#include "views/export/parts.h"

#include "base/quantity.h"
#include "base/unicode.h"
#include "views/recording/trace/notices.h"
#include "views/stacks.h"

#include <inttypes.h>

/* About 200 MB. Browsers refuse to hold much more. */
#define USUAL_SLICES 1000000

struct slice {
    uint64_t start;
    uint64_t end;
    uint32_t strand;
    uint32_t depth;
    hf_method method;
    bool is_synthetic;
    bool was_unwound;
};

struct timeline {
    struct answer *answer;
    FILE *out;
    struct opened_recording opened;
    struct trace trace;
    uint64_t limit;
    uint64_t pid;

    ARRAY(struct slice) slices;
    uint64_t shortest; /* that may still be kept */
    uint64_t calls;
    uint64_t moments;
    struct names quoted_names; /* as JSON text */
    struct map name_by_method;
};

static void timeline_free(struct timeline *timeline)
{
    names_free(&timeline->quoted_names);
    map_free(&timeline->name_by_method);
    array_free(&timeline->slices);
    trace_free(&timeline->trace);
    close_recording(&timeline->opened);
}

/* A caller comes before its callees, so what is kept has all its callers. */
static int longest_first(const void *left, const void *right)
{
    const struct slice *a = left;
    const struct slice *b = right;
    if (a->end - a->start != b->end - b->start)
        return COMPARE(b->end - b->start, a->end - a->start);
    return a->depth != b->depth ? COMPARE(a->depth, b->depth) : COMPARE(a->start, b->start);
}

static int in_order_of_entry(const void *left, const void *right)
{
    const struct slice *a = left;
    const struct slice *b = right;
    if (a->strand != b->strand)
        return COMPARE(a->strand, b->strand);
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(a->depth, b->depth);
}

static void keep_longest(struct timeline *timeline)
{
    if (timeline->slices.count <= timeline->limit)
        return;
    array_sort(&timeline->slices, longest_first);
    timeline->slices.count = timeline->limit;
    const struct slice *last = &timeline->slices.at[timeline->limit - 1];
    timeline->shortest = last->end - last->start;
}

static void begin_event(const struct timeline *timeline, char phase, uint32_t strand, uint64_t time)
{
    fprintf(timeline->out,
            ",\n{\"ph\":\"%c\",\"pid\":%" PRIu64 ",\"tid\":%" PRIu32 ",\"ts\":%" PRIu64 ".%03u,",
            phase, timeline->pid, strand + 1, time / 1000, (unsigned)(time % 1000));
}

/* Ends the event with the object's members, which it takes over. */
static bool end_event(const struct timeline *timeline, json_t *members)
{
    json_auto_t *taken = members;
    bool written = taken && json_dumpf(taken, timeline->out,
                                       JSON_EMBED | JSON_COMPACT | JSON_ENSURE_ASCII) == 0;
    fputc('}', timeline->out);
    return written || ferror(timeline->out) || fail_memory(timeline->answer->error);
}

static bool write_moment(struct timeline *timeline, const struct trace_notice *notice)
{
    const struct definitions *definitions = &timeline->opened.recorded.definitions;
    bool is_exception = notice->kind & (HF_THROWN | HF_CAUGHT);
    const char *verb = notice->kind == HF_THROWN       ? "throw"
                       : notice->kind == HF_CAUGHT     ? "catch"
                       : notice->kind == HF_FIELD_READ ? "read"
                                                       : "write";
    json_auto_t *row = json_object();
    SCOPED_TEXT struct text name = {0};
    SCOPED_TEXT struct text place = {0};
    SCOPED_TEXT struct text value = {0};
    if (!describe_code_place(timeline->answer, &timeline->trace, row, place_of_notice(notice)) ||
        !describe_notice_values(timeline->answer, &timeline->trace, row, notice))
        return false;
    text_printf(&name, "%s ", verb);
    add_symbol_name(&name, definitions,
                    notice->columns[is_exception ? HFR_NOTICE_CLASS : HFR_NOTICE_MEMBER]);
    compose_place(row, &place);
    compose_notice_value(row, &value);
    begin_event(timeline, 'i', notice->strand, notice->time);
    return end_event(timeline,
                     json_pack("{ss ss ss s{ss ss sO*}}", "s", "t", "name", text_string(&name),
                               "cat", verb, "args", "at", text_string(&place), "value",
                               text_string(&value), "instance", json_object_get(row, "instance")));
}

static bool take_notice(void *context, struct trace_notice *notice, struct error *error)
{
    struct timeline *timeline = context;
    const struct trace_frame *frame = notice->frame;
    if (notice->kind & (HF_THROWN | HF_CAUGHT) ||
        (notice->kind & (HF_FIELD_READ | HF_FIELD_WRITTEN) && notice->columns[HFR_NOTICE_STACK]))
        return timeline->moments++ >= timeline->limit || write_moment(timeline, notice);
    if (!(notice->kind & (HF_EXITED | HF_UNWOUND)))
        return true;
    timeline->calls++;
    if (notice->time - frame->entered < timeline->shortest)
        return true;
    if (timeline->slices.count / 2 >= timeline->limit)
        keep_longest(timeline);
    return array_push(
        &timeline->slices, error,
        (struct slice){frame->entered, notice->time, notice->strand,
                       (uint32_t)timeline->trace.strands.at[notice->strand].frames.count,
                       frame->method, frame->synthetic || notice_is_synthetic(notice),
                       notice->kind == HF_UNWOUND});
}

/* NULL without memory. */
static const char *quoted_name(struct timeline *timeline, hf_method method)
{
    struct error *error = timeline->answer->error;
    uint32_t known = map_get(&timeline->name_by_method, method);
    if (known == NONE) {
        SCOPED_TEXT struct text name = {0};
        SCOPED_TEXT struct text quoted = {0};
        add_symbol_name(&name, &timeline->opened.recorded.definitions, method);
        text_add_json_string(&quoted, text_string(&name));
        if (!text_check(&name, error) || !text_check(&quoted, error) ||
            !names_intern(&timeline->quoted_names, text_string(&quoted), &known, error) ||
            !map_put(&timeline->name_by_method, method, known, error))
            return NULL;
    }
    return names_get(&timeline->quoted_names, known);
}

/* speedscope pairs the two ends by their names and arguments, so marks go in the category. */
static bool write_edge(struct timeline *timeline, const struct slice *slice, bool is_start)
{
    const char *name = quoted_name(timeline, slice->method);
    if (!name)
        return fail_memory(timeline->answer->error);
    begin_event(timeline, is_start ? 'B' : 'E', slice->strand,
                is_start ? slice->start : slice->end);
    fprintf(timeline->out, "\"cat\":\"%s\",\"name\":%s}",
            slice->was_unwound    ? "unwound"
            : slice->is_synthetic ? "inferred"
                                  : "call",
            name);
    return true;
}

static bool contains(const struct slice *outer, const struct slice *inner)
{
    return outer->strand == inner->strand && outer->depth < inner->depth &&
           inner->end <= outer->end;
}

static bool write_slices(struct timeline *timeline)
{
    SCOPED_ARRAY ARRAY(const struct slice *) open = {0};
    keep_longest(timeline);
    array_sort(&timeline->slices, in_order_of_entry);
    for (size_t i = 0; i <= timeline->slices.count; i++) {
        const struct slice *next = i < timeline->slices.count ? &timeline->slices.at[i] : NULL;
        while (open.count && !(next && contains(open.at[open.count - 1], next)))
            if (!write_edge(timeline, open.at[--open.count], false))
                return false;
        if (next && (!write_edge(timeline, next, true) ||
                     !array_push(&open, timeline->answer->error, next)))
            return false;
    }
    return true;
}

static bool write_thread_names(struct timeline *timeline)
{
    for (uint32_t strand = 0; strand < timeline->trace.strands.count; strand++) {
        SCOPED_TEXT struct text name = {0};
        add_strand_name(&name, &timeline->trace, strand);
        begin_event(timeline, 'M', strand, 0);
        if (!end_event(timeline, json_pack("{ss s{ss}}", "name", "thread_name", "args", "name",
                                           text_string(&name))))
            return false;
    }
    return true;
}

static bool report(const struct timeline *timeline)
{
    struct answer *answer = timeline->answer;
    uint64_t kept = timeline->slices.count;
    return answer_set(answer, answer->result, "calls", json_integer((json_int_t)kept)) &&
           answer_omit(answer, answer->result, "calls", timeline->calls - kept) &&
           (kept == timeline->calls ||
            answer_warn(answer,
                        "the timeline has the longest %s of %s calls, down to %s; --limit 0 gives "
                        "all, which a viewer may not load",
                        readable_count(kept).text, readable_count(timeline->calls).text,
                        readable_duration(timeline->shortest).text)) &&
           (timeline->moments <= timeline->limit ||
            answer_warn(answer, "the timeline has the first %s of %s exceptions and accesses",
                        readable_count(timeline->limit).text,
                        readable_count(timeline->moments).text));
}

bool export_chrome(struct answer *answer, FILE *out)
{
    const struct request *request = answer->request;
    SCOPED(timeline_free)
    struct timeline timeline = {answer, out,
                                .limit = request->limit_given ? request->limit : USUAL_SLICES};
    const struct recorded *recorded = &timeline.opened.recorded;
    timeline.trace = (struct trace){recorded, take_notice, .context = &timeline};
    if (!open_trace(answer, &timeline.opened))
        return false;
    timeline.pid = recorded->recording.process.pid;
    fprintf(out, TIMELINE_BEGINNING "{\"ph\":\"M\",\"pid\":%" PRIu64 ",", timeline.pid);
    if (!end_event(&timeline, json_pack("{ss s{ss}}", "name", "process_name", "args", "name",
                                        text_string(&recorded->recording.process.runtime))) ||
        !trace_read(&timeline.trace, answer->error) || !write_thread_names(&timeline) ||
        !write_slices(&timeline))
        return false;
    fputs("\n]}\n", out);
    return report(&timeline);
}
