#include "base/quantity.h"
#include "views/recording/trace/parts.h"

#include <string.h>

struct analysis {
    struct opened_recording opened;
    struct trace trace;
    struct symbol_filter filter;
    struct profile profile;
    struct tallies tallies;
    struct trace_notes notes;
    uint64_t events;
};

static void analysis_free(struct analysis *analysis)
{
    trace_notes_free(&analysis->notes);
    tallies_free(&analysis->tallies);
    profile_free(&analysis->profile);
    symbol_filter_free(&analysis->filter);
    trace_free(&analysis->trace);
    close_recording(&analysis->opened);
}

static bool take_notice(void *context, struct trace_notice *notice, struct error *error)
{
    struct analysis *analysis = context;
    analysis->events += !notice_is_synthetic(notice);
    return notice->kind & HF_CALLS ? profile_take(&analysis->profile, notice, error)
                                   : tallies_take(&analysis->tallies, notice, error);
}

static bool take_note(void *context, struct event *event, struct error *error)
{
    return trace_notes_take(&((struct analysis *)context)->notes, event, error);
}

static bool add_caveats(struct answer *answer, struct analysis *analysis)
{
    const struct trace_notes *notes = &analysis->notes;
    json_t *list = answer_new_list(answer, answer->result, "caveats");
    uint64_t matches = 0;
    for (size_t i = 0; list && i < notes->caveats.count; i++) {
        const struct caveat *caveat = &notes->caveats.at[i];
        if (!symbol_matches(&analysis->filter, caveat->method) ||
            matches++ >= answer->request->limit)
            continue;
        json_t *row = answer_new_row(answer, list);
        if (!row || !set_symbol(answer, &analysis->trace, row, "name", caveat->method) ||
            !answer_merge(answer, row,
                          json_pack("{ss sb}", "reason",
                                    defined_name(&notes->recorded->definitions, caveat->reason),
                                    "left_alone", caveat->is_left_alone)))
            return false;
    }
    return list && answer_omit(answer, answer->result, "caveats", matches - json_array_size(list));
}

static bool add_totals(struct answer *answer, const struct analysis *analysis)
{
    const struct trace *trace = &analysis->trace;
    return answer_merge(
        answer, answer->result,
        json_pack("{sI sI sI sI sI sI}", "events", (json_int_t)analysis->events, "dropped",
                  (json_int_t)recording_lost_events(&trace->recorded->recording), "threads",
                  (json_int_t)trace->strands.count, "duration_ns",
                  (json_int_t)(trace->last_time - trace->first_time), "rewritten_classes",
                  (json_int_t)analysis->notes.rewritten_classes, "rewritten_methods",
                  (json_int_t)analysis->notes.rewritten_methods));
}

static bool build(struct answer *answer)
{
    SCOPED(analysis_free) struct analysis analysis = {0};
    const struct request *request = answer->request;
    const struct recorded *recorded = &analysis.opened.recorded;
    if (!open_trace(answer, &analysis.opened))
        return false;
    if (trace_options(request)->raw_events)
        return true;
    analysis.trace = (struct trace){recorded, take_notice, take_note, .context = &analysis};
    analysis.filter = (struct symbol_filter){&recorded->definitions,
                                             .pattern = trace_options(request)->method_pattern};
    analysis.profile = (struct profile){&analysis.trace, .filter = &analysis.filter};
    analysis.notes = trace_notes_of(recorded);
    progress_begin(&answer->work->progress, "reading the trace", 0);
    return trace_read(&analysis.trace, answer->error) && add_totals(answer, &analysis) &&
           add_calls(answer, &analysis.profile) &&
           add_tallies(answer, &analysis.opened, &analysis.trace, &analysis.tallies) &&
           add_caveats(answer, &analysis) && warn_of_unmatched(answer, &analysis.notes) &&
           (!trace_options(request)->method_pattern || !analysis.trace.strands.count ||
            analysis.profile.nodes.count || analysis.tallies.rows.count ||
            answer_warn(answer, "no method in the trace matches %s",
                        trace_options(request)->method_pattern));
}

void print_more(struct page *page, const json_t *result, const char *key)
{
    uint64_t rows = omitted_from(result, key);
    if (!rows)
        return;
    page_printf(page, STYLE_FAINT, "(%s more)", readable_count(rows).text);
    page_newline(page);
}

void print_section(struct page *page, const char *heading, const struct table *table,
                   const json_t *result)
{
    if (!json_array_size(json_object_get(result, table->rows_key)))
        return;
    page_heading(page, heading);
    table_print(page, table, result);
    print_more(page, result, table->rows_key);
}

static void print_totals(struct page *page, const json_t *result)
{
    uint64_t calls = number_at(result, "calls");
    uint64_t events = number_at(result, "events");
    uint64_t threads = number_at(result, "threads");
    uint64_t rewritten = number_at(result, "rewritten_methods");
    if (!threads) {
        page_write(page, STYLE_STRONG, "Nothing that was traced or watched ran");
        page_printf(page, STYLE_PLAIN, " (%s method%s had hooks)", readable_count(rewritten).text,
                    plural(rewritten));
    } else {
        page_printf(page, STYLE_STRONG, "%s %s%s", readable_count(calls ? calls : events).text,
                    calls ? "call" : "event", plural(calls ? calls : events));
        page_printf(page, STYLE_PLAIN, " on %s thread%s in %s", readable_count(threads).text,
                    plural(threads), readable_duration(number_at(result, "duration_ns")).text);
    }
    if (number_at(result, "dropped"))
        page_printf(page, STYLE_ALERT, "; %s of %s events were dropped",
                    readable_count(number_at(result, "dropped")).text,
                    readable_count(number_at(result, "dropped") + events).text);
    page_newline(page);
}

static void compose_caveat(const json_t *row, struct text *text)
{
    text_printf(text, "%s%s: %s", string_at(row, "name"),
                json_is_true(json_object_get(row, "left_alone")) ? " was left alone" : "",
                string_at(row, "reason"));
}

static void print(struct page *page, const struct answer *answer)
{
    static const struct table_column CAVEAT = {"name", "Method", CELL_TEXT, compose_caveat};
    const json_t *result = answer->result;
    const char *file = answer->request->file;
    print_totals(page, result);
    print_watched(page, result);
    print_calls(page, result);
    print_tallies(page, result);
    print_section(page, "Not fully traced", &(struct table){"caveats", &CAVEAT, 1}, result);
    if (!number_at(result, "threads"))
        return;
    page_newline(page);
    if (number_at(result, "calls"))
        page_command(
            page, "Next: ",
            (const char *[]){"export", file, "--format", "chrome", "-o", "timeline.json", NULL});
    else
        page_command(page, "Next: ", (const char *[]){"trace", file, "--events", NULL});
}

static bool streams(const struct request *request)
{
    return trace_options(request)->raw_events;
}

static const struct option_spec OPTIONS[] = {
    {"events", NULL, "list the events themselves, in order",
     AS_FLAG(struct trace_options, raw_events), .without = "csv"},
    {"method", "PATTERN", "only the methods that match",
     AS_TEXT(struct trace_options, method_pattern)},
    {"depth", "N", "how many levels of the call tree to show, from 1 to 200",
     AS_DEPTH(struct trace_options), .without = "events|csv"},
    {0},
};

static const char *const EXAMPLES[] = {
    "app.hfr",
    "see what ran, and who wrote the watched fields",
    "app.hfr --method 'shop.Cart.*' --depth 3",
    "one class's methods, and the calls under them",
    "app.hfr --events --limit 100",
    "the first events, one to a line",
    NULL,
};

const struct view TRACE_VIEW = {
    .name = "trace",
    .summary = "what the code did: calls, field writes, exceptions, branches",
    .description =
        "Adds up a recording from holdfast record --trace or --watch: the writers of each watched "
        "field, methods by their calls and time, the call tree, and whatever --events added. "
        "Counts "
        "are exact unless it says that events were dropped.",
    .examples = EXAMPLES,
    .needs = NEEDS_EVENTS,
    OWN_OPTIONS(OPTIONS, struct trace_options, 0),
    .default_limit = 15,
    .has_exact_reals = true,
    .gives_all_rows = true,
    .build = build,
    .print = print,
    .table = &METHODS_TABLE,
    .stream = stream_notices,
    .streams = streams,
};
