#include "base/private_file.h"
#include "base/quantity.h"
#include "views/export_chrome.h"
#include "views/output_file.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

static const struct exporter {
    const char *format;
    const char *next;
    bool (*write)(struct answer *answer, FILE *out);
} EXPORTERS[] = {
    {"chrome", "Open it at https://ui.perfetto.dev or https://www.speedscope.app", export_chrome},
};

static const struct exporter *exporter_of(const struct request *request)
{
    for (size_t i = 0; request->format && i < COUNT_OF(EXPORTERS); i++)
        if (strcmp(EXPORTERS[i].format, request->format) == 0)
            return &EXPORTERS[i];
    return NULL;
}

static bool write_file(struct answer *answer, const struct exporter *exporter)
{
    const char *path = answer->request->output;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    SCOPED(private_file_close) struct private_file file = {.fd = -1};
    if (!check_output_name(answer) || !private_file_create(&file, dirname(folder), answer->error))
        return false;
    FILE *out = fdopen(dup(file.fd), "w");
    if (!out)
        return fail(answer->error, "%s: %s", path, strerror(errno));
    bool made = exporter->write(answer, out);
    bool written = fflush(out) == 0 && !ferror(out) && fsync(file.fd) == 0;
    int cause = errno;
    off_t size = ftello(out);
    fclose(out);
    return made && (written || fail(answer->error, "%s: %s", path, strerror(cause))) &&
           check_output_name(answer) && private_file_publish(&file, path, answer->error) &&
           answer_merge(
               answer, answer->result,
               json_pack("{so sI}", "output", json_of_bytes(path, ""), "bytes", (json_int_t)size));
}

static bool build(struct answer *answer)
{
    const struct request *request = answer->request;
    const struct exporter *exporter = exporter_of(request);
    if (!exporter)
        return fail_usage(answer->error, "export needs --format chrome");
    progress_begin(&answer->work->progress, "exporting", 0);
    if (request->output && strcmp(request->output, "-") != 0)
        return write_file(answer, exporter);
    if (request->as_json || (!request->output && isatty(STDOUT_FILENO)))
        return fail_usage(answer->error, "export needs -o and the file to write");
    return exporter->write(answer, stdout);
}

static void print(struct page *page, const struct answer *answer)
{
    const json_t *result = answer->result;
    if (!json_object_get(result, "output"))
        return;
    page_printf(page, STYLE_PLAIN, "Wrote %s (%s)", string_at(result, "output"),
                readable_size(number_at(result, "bytes")).text);
    page_newline(page);
    page_write(page, STYLE_FAINT, exporter_of(answer->request)->next);
    page_newline(page);
}

static const char *const EXAMPLES[] = {
    "app.hfr --format chrome -o timeline.json",
    "a trace as a timeline, for Perfetto or speedscope",
    NULL,
};

const struct view EXPORT_VIEW = {
    .name = "export",
    .summary = "write a file for another tool",
    .description = "Writes to the file of -o, or else to standard output. The format chrome is a "
                   "timeline of a trace's calls, exceptions and watched fields. It has the longest "
                   "million calls, or as many as --limit says.",
    .examples = EXAMPLES,
    .options = TAKES_EXPORT_OPTIONS,
    .heap_optional = true,
    .build = build,
    .print = print,
};
