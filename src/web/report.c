#include "views/output_file.h"
#include "web/commands.h"
#include "web/html.h"
#include "web/sources.h"

#include <errno.h>
#include <string.h>

/* No section has room for more. */
#define MOST_ROWS 10000

struct report_options {
    bool strings;
};
DEFINE_OPTIONS(report_options)

/* The recordings that have a section share its room, and the last of them gets half. */
static size_t room_for(const struct sources *sources, const struct source_section *part)
{
    size_t earlier = 0;
    for (size_t i = 0; i < sources->sections.count; i++)
        if (sources->sections.at[i].section == part->section)
            earlier = MAX(earlier, sources->sections.at[i].age);
    size_t room = part->section->most_bytes;
    return !earlier ? room : part->age ? room / 2 / earlier : room / 2;
}

static bool add_section(struct answer *answer, json_t *sections, const struct sources *sources,
                        const struct source_section *part)
{
    struct answer asker = *sources->answer;
    asker.input = sources_input(sources, part);
    json_t *result = sources_ask(sources, part, &asker);
    if (!result || !answer_set(answer, sections, part->key, result))
        return false;
    if (asker.request->hides_text)
        keep_public_keys(result, part->section->name);
    return fit_result(result, room_for(sources, part), answer->error);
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
    SCOPED(output_file_close) struct output_file file = OUTPUT_FILE_CLOSED;
    /* Every question is private, the first too: an interpreter keeps names that it has found. */
    struct request private = *request;
    private.hides_text = !report_options(request)->strings;
    private.limit = MIN(request->limit, MOST_ROWS);
    struct answer asker = *answer;
    asker.request = &private;
    SCOPED(sources_close) struct sources sources = {0};
    json_auto_t *sections = json_object();
    if (!output_file_begin(&file, answer, request->output, NULL) || !sources_open(&sources, &asker))
        return false;
    for (size_t i = 0; i < sources.sections.count; i++)
        if (!add_section(answer, sections, &sources, &sources.sections.at[i]))
            return false;
    progress_begin(&answer->work->progress, "writing the page", 0);
    SCOPED_TEXT struct text page = {0};
    add_html(&page, &sources, sections, report_options(request)->strings);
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
                   "waste. Several dumps, oldest first, add what grew. Each recording adds its "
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
