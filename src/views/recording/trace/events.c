/* A trace's notices, written as they are read. */
#include "views/recording/trace/parts.h"
#include "views/stacks.h"

#include <inttypes.h>
#include <string.h>

#define THREAD_COLUMN 14
#define EVENT_COLUMN 32
#define DEEPEST_INDENT 40
#define FRAMES_IN_TEXT 6

struct listing {
    struct answer *answer;
    struct opened_recording opened;
    struct trace trace;
    struct symbol_filter filter;
    struct page page;
    bool as_json;
    uint64_t count;
};

static void listing_free(struct listing *listing)
{
    symbol_filter_free(&listing->filter);
    trace_free(&listing->trace);
    close_recording(&listing->opened);
}

static bool describe_notice(struct listing *listing, json_t *row, const struct trace_notice *notice)
{
    static const char *const KINDS[] = HFR_NOTICE_EVENTS;
    struct answer *answer = listing->answer;
    const struct trace *trace = &listing->trace;
    const uint64_t *columns = notice->columns;
    uint64_t detail = columns[HFR_NOTICE_DETAIL];
    bool has_size = notice->kind == HF_ALLOCATED && detail;
    return answer_merge(answer, row,
                        json_pack("{sI ss sI}", "time_ns", (json_int_t)notice->time, "kind",
                                  strchr(KINDS[__builtin_ctz(notice->kind)], '.') + 1, "depth",
                                  (json_int_t)trace->strands.at[notice->strand].frames.count)) &&
           set_thread(answer, trace, row, notice->strand) &&
           describe_code_place(answer, trace, row, place_of_notice(notice)) &&
           answer_merge(
               answer, row,
               json_pack("{so* so* so*}", "synthetic",
                         notice_is_synthetic(notice) ? json_true() : NULL, "offset",
                         notice->kind == HF_BRANCHED ? json_integer(hfr_unzigzag(detail)) : NULL,
                         "bytes", has_size ? json_integer((json_int_t)(detail - 1)) : NULL)) &&
           (!columns[HFR_NOTICE_MEMBER] ||
            set_symbol(answer, trace, row, notice->kind == HF_INVOKED ? "callee" : "field",
                       columns[HFR_NOTICE_MEMBER])) &&
           describe_notice_values(answer, trace, row, notice) &&
           (!columns[HFR_NOTICE_STACK] ||
            set_stack(answer, &listing->opened, row, "stack", (hf_stack)columns[HFR_NOTICE_STACK]));
}

static void compose_happening(hf_happening kind, const json_t *row, struct text *text)
{
    const char *instance = string_at(row, "instance");
    bool has_value = json_object_get(row, "value");
    if (kind & HF_CALLS)
        text_printf(text, "%s%s", string_at(row, "function"),
                    !has_value          ? ""
                    : kind == HF_EXITED ? " = "
                                        : " by ");
    else if (kind & (HF_FIELD_READ | HF_FIELD_WRITTEN))
        text_printf(text, "%s%s%s = ", string_at(row, "field"), *instance ? " of @" : "",
                    *instance ? instance + strlen("0x") : "");
    else if (kind == HF_INVOKED)
        text_printf(text, "%s%s", string_at(row, "callee"), has_value ? " on " : "");
    else if (kind == HF_BRANCHED && change_at(row, "offset"))
        text_printf(text, "from %" PRIu64 " by %+" PRId64, number_at(row, "location"),
                    change_at(row, "offset"));
    else if (kind == HF_BRANCHED)
        text_printf(text, "at %" PRIu64 " not taken", number_at(row, "location"));
    compose_notice_value(row, text);
    text_add(text, json_object_get(row, "synthetic") ? " (inferred)" : "");
}

static void print_notice(struct page *page, hf_happening kind, const json_t *row)
{
    SCOPED_TEXT struct text text = {0};
    uint64_t time = number_at(row, "time_ns");
    uint64_t depth = number_at(row, "depth") - (kind & HF_CALLS ? 1 : 0);
    page_printf(page, STYLE_FAINT, "%2" PRIu64 ".%09" PRIu64 " ", time / 1000000000,
                time % 1000000000);
    page_indent(page, THREAD_COLUMN);
    page_printf(page, STYLE_FAINT, "%s ", string_at(row, "thread"));
    page_indent(page, MAX(page->column, EVENT_COLUMN) + 2 * MIN(depth, DEEPEST_INDENT));
    size_t indent = page->column;
    compose_happening(kind, row, &text);
    page_printf(page, kind & HF_CALLS ? STYLE_STRONG : STYLE_ACCENT, "%-6s ",
                string_at(row, "kind"));
    page_write(page, STYLE_PLAIN, text_string(&text));
    if (json_object_get(row, "stack")) {
        print_stack(page, indent + 2, json_object_get(row, "stack"), FRAMES_IN_TEXT);
    } else if (!(kind & HF_CALLS)) {
        text_clear(&text);
        text_add(&text, kind == HF_MOVED ? "to " : ", in ");
        compose_place(row, &text);
        page_write(page, kind == HF_MOVED ? STYLE_PLAIN : STYLE_FAINT, text_string(&text));
    }
    page_newline(page);
    page->failed |= text.failed;
}

static bool write_notice(void *context, struct trace_notice *notice, struct error *error)
{
    struct listing *listing = context;
    FILE *out = listing->page.out;
    if (!symbol_matches(&listing->filter, notice->columns[HFR_NOTICE_METHOD]))
        return true;
    const struct request *request = listing->answer->request;
    listing->trace.is_done |=
        ferror(out) || (request->limit_given && listing->count == request->limit);
    if (listing->trace.is_done)
        return true;
    json_auto_t *row = json_object();
    if (!describe_notice(listing, row, notice))
        return false;
    if (listing->as_json) {
        fputs(listing->count ? ",\n    " : "\n    ", out);
        listing->page.failed |= json_dumpf(row, out, JSON_ENSURE_ASCII) != 0 && !ferror(out);
    } else {
        print_notice(&listing->page, notice->kind, row);
    }
    listing->count++;
    return !listing->page.failed || fail_memory(error);
}

bool stream_notices(struct answer *answer, FILE *out, bool as_json)
{
    SCOPED(listing_free)
    struct listing listing = {answer, .page = page_open(out), .as_json = as_json};
    struct recorded *recorded = &listing.opened.recorded;
    listing.trace = (struct trace){recorded, write_notice, .context = &listing};
    listing.filter = (struct symbol_filter){
        &recorded->definitions, .pattern = trace_options(answer->request)->method_pattern};
    listing.opened.namer.definitions = &recorded->definitions;
    if (!recorded_open(recorded, &answer->file->source, answer->error))
        return false;
    if (as_json) {
        fputs("{\n  \"warnings\": ", out);
        json_dumpf(json_object_get(answer->result, "warnings"), out, JSON_ENSURE_ASCII);
        fprintf(out, ",\n  \"dropped\": %" PRIu64 ",\n  \"events\": [",
                recording_lost_events(&recorded->recording));
    }
    if (!trace_read(&listing.trace, answer->error) || !answer_check(answer))
        return false;
    if (as_json)
        fprintf(out, "\n  ],\n  \"complete\": %s\n}\n", listing.trace.is_done ? "false" : "true");
    return true;
}
