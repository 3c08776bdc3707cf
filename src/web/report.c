#include "views/output_file.h"
#include "web/commands.h"
#include "web/html.h"
#include "web/sections.h"

#include <errno.h>
#include <string.h>

struct report_options {
    bool strings;
};
DEFINE_OPTIONS(report_options)

#define MOST_FILES 100
#define DIFF_BYTES (200 * KIB)

struct report {
    struct answer *answer;
    json_t *sections;
    char *heaps[MOST_FILES];
    size_t heap_count;
    const char *events; /* the last file that is a recording; or NULL */
};

static void report_free(struct report *report)
{
    json_decref(report->sections);
}

static void note_file(struct report *report, const char *path, unsigned holds)
{
    if (holds & HOLDS_HEAP)
        report->heaps[report->heap_count++] = (char *)path;
    if (holds & HOLDS_EVENTS)
        report->events = path;
}

/* Only a recording has to be opened to say whether it has a heap. */
static bool sort_earlier_file(struct report *report, const char *path)
{
    struct answer *answer = report->answer;
    SCOPED(input_close) struct opened_input glance = {0};
    struct open_options options = {answer->request->read, !answer->request->no_cache};
    if (!input_open(&glance, path, HOLDS_EVENTS, &options, answer->work, answer->error))
        return false;
    if (!source_is_file(&glance.file.source))
        return fail(answer->error, "%s: only the last of a report's files may be a pipe", path);
    note_file(report, path,
              glance.holds | (glance.recording.outline.snapshots.count ? HOLDS_HEAP : 0));
    return true;
}

/* Takes over the result. */
static bool add_section(struct report *report, const char *name, json_t *result, size_t most_bytes)
{
    struct answer *answer = report->answer;
    if (!result || !answer_set(answer, report->sections, name, result))
        return false;
    if (!report_options(answer->request)->strings)
        keep_public_keys(result, name);
    return fit_result(result, most_bytes, answer->error);
}

static bool add_sections_of(struct report *report, const char *path)
{
    struct request private = *report->answer->request;
    private.hides_text = !report_options(&private)->strings;
    struct answer asker = *report->answer;
    asker.request = &private;
    SCOPED(input_close) struct opened_input other = {0};
    struct open_options options = {asker.request->read, !asker.request->no_cache};
    if (path != asker.request->file &&
        !input_open(asker.input = &other, path, HOLDS_HEAP | HOLDS_EVENTS, &options, asker.work,
                    asker.error))
        return false;
    bool is_main = !report->heap_count || path == report->heaps[report->heap_count - 1];
    json_auto_t *summary = ask_section(&asker, SECTIONS);
    if (!summary)
        return false;
    for (const struct section *section = SECTIONS + 1; section < SECTIONS + SECTION_COUNT;
         section++)
        if ((section->event ? path == report->events : is_main) &&
            section_applies(section, asker.input, summary) &&
            !add_section(report, section->name, ask_section(&asker, section), section->most_bytes))
            return false;
    return !is_main ||
           (add_section(report, SECTIONS->name, json_incref(summary), SECTIONS->most_bytes) &&
            (report->heap_count < 2 ||
             add_section(report, "diff", ask_growth(&asker, report->heaps, report->heap_count - 1),
                         DIFF_BYTES)));
}

static bool write_page(struct answer *answer, struct output_file *file, const struct text *page)
{
    return (write_fully(file->draft.fd, page->chars.at, page->chars.count, 0) ||
            fail(answer->error, "%s: %s", file->path, strerror(errno))) &&
           output_file_finish(file, answer) && output_file_publish(file, answer);
}

static bool build(struct answer *answer)
{
    const struct request *request = answer->request;
    SCOPED(report_free) struct report report = {answer, .sections = json_object()};
    if (request->earlier_count >= MOST_FILES)
        return fail_usage(answer->error, "a report takes at most %d files", MOST_FILES);
    SCOPED(output_file_close) struct output_file file = OUTPUT_FILE_CLOSED;
    if (!output_file_begin(&file, answer, request->output, NULL))
        return false;
    for (size_t i = 0; i < request->earlier_count; i++)
        if (!sort_earlier_file(&report, request->earlier_files[i]))
            return false;
    note_file(&report, request->file, answer->input->holds);
    const char *main_file = report.heap_count ? report.heaps[report.heap_count - 1] : report.events;
    if (!add_sections_of(&report, main_file) ||
        (report.events && report.events != main_file && !add_sections_of(&report, report.events)))
        return false;
    if (request->earlier_count > report.heap_count &&
        !answer_warn(answer, "a report has the events of only one recording, which is %s",
                     report.events))
        return false;
    progress_begin(&answer->work->progress, "writing the page", 0);
    SCOPED_TEXT struct text page = {0};
    add_html(&page, main_file, report.sections, false, report_options(request)->strings);
    return text_check(&page, answer->error) && write_page(answer, &file, &page);
}

static void print(struct page *page, const struct answer *answer)
{
    print_written(page, answer->result);
    page_newline(page);
    page_write(
        page, STYLE_FAINT,
        report_options(answer->request)->strings
            ? "Open it in a browser. It has text from the heap, so read it before you share it."
            : "Open it in a browser. It has names from the program's source, but none of its "
              "data.");
    page_newline(page);
}

static bool wrote(const struct request *request, const struct source *file)
{
    (void)request;
    return is_our_html(file->head, file->head_size);
}

static const struct option_spec OPTIONS[] = {
    REQUIRED_OUTPUT,
    {"strings", NULL, "include the program's data: text, numbers, keys and threads' names",
     AS_FLAG(struct report_options, strings)},
    {"limit", "N", "how many rows each section has, as far as the page has room; 0 for all",
     AS_LIMIT},
    {0},
};

static const char *const EXAMPLES[] = {
    "app.hprof -o report.html",
    "one page with the verdict and a map of the heap, for a ticket",
    "monday.hprof tuesday.hprof app.hfr -o report.html",
    "the same, with what grew, and a recording's events",
    NULL,
};

const struct view REPORT_VIEW = {
    .name = "report",
    .summary = "one web page that works offline",
    .description = "Writes a page of under 3 MB with the suspects, a treemap, classes, threads and "
                   "waste. Several dumps, oldest first, add what grew. A recording adds its "
                   "references, allocations, calls and collections.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP | NEEDS_EVENTS,
    .does = DOES_WRITE,
    .operands = SOME_FILES,
    OWN_OPTIONS(OPTIONS, struct report_options, 0),
    .wrote = wrote,
    .tells_owners = true,
    .heeds_app = true,
    .build = build,
    .print = print,
};
