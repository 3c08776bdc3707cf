#include "views/export/parts.h"

#include "formats/hprof/companion_layout.h"
#include "render/stack_profile.h"
#include "views/output_file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define MOST_PARTS 3

/* A format that does not use --strings is a full copy of a heap. */
enum export_option { USES_LIMIT = 1, USES_MEASURE = 2, USES_NAME = 4, USES_STRINGS = 8 };

/* A file that a format has. */
struct part {
    bool (*write)(struct answer *answer, FILE *out);
    const char *name; /* in the folder of -o; NULL if -o names the file itself */

    /* Either of these tells an earlier one. With neither it is a dump, and is never replaced. */
    const char *beginning;
    bool (*recognises)(const uint8_t *head, size_t size);

    /* For a file beside the one that -o names, which not every input has. */
    const char *suffix;
    bool (*is_there)(const struct answer *answer);
};

static const struct exporter {
    const char *format;
    const char *next;
    unsigned options;
    struct part parts[MOST_PARTS];
} EXPORTERS[] = {
    {"pprof",
     "Open it with go tool pprof -http=:",
     USES_LIMIT | USES_MEASURE | USES_STRINGS,
     {{export_pprof, .recognises = is_pprof}}},
    {"folded",
     "Draw it with flamegraph.pl, or open it at https://www.speedscope.app",
     USES_LIMIT | USES_MEASURE | USES_STRINGS,
     {{export_folded, .recognises = is_folded}}},
    {"heapsnapshot",
     "Load it in the Memory panel of Chrome DevTools",
     0,
     {{.write = export_heapsnapshot}}},
    {"csv",
     "Query its classes.csv, objects.csv and refs.csv with DuckDB or Spark",
     USES_NAME,
     {{export_classes, "classes.csv", .beginning = CLASSES_HEADER},
      {export_objects, "objects.csv", .beginning = OBJECTS_HEADER},
      {export_references, "refs.csv", .beginning = REFERENCES_HEADER}}},
    {"chrome",
     "Open it at https://ui.perfetto.dev or https://www.speedscope.app",
     USES_LIMIT | USES_STRINGS,
     {{export_chrome, .beginning = TIMELINE_BEGINNING}}},
    {"hprof",
     "Open it with any tool that reads a JVM's dumps",
     0,
     {{.write = export_hprof},
      {export_hprof_companion, .suffix = COMPANION_SUFFIX, .is_there = has_hprof_companion}}},
};

/* They get their names only once all are whole. */
struct drafts {
    size_t count;
    struct output_file files[MOST_PARTS];
};

static void drafts_close(struct drafts *drafts)
{
    for (size_t i = 0; i < drafts->count; i++)
        output_file_close(&drafts->files[i]);
}

static const struct exporter *exporter_of(const struct request *request)
{
    return &EXPORTERS[export_options(request)->format];
}

static bool wrote(const struct request *request, const struct source *file)
{
    const struct part *parts = exporter_of(request)->parts;
    for (const struct part *part = parts; part < parts + MOST_PARTS; part++)
        if (part->beginning ? memmem(file->head, file->head_size, part->beginning,
                                     strlen(part->beginning)) == file->head
                            : part->recognises && part->recognises(file->head, file->head_size))
            return true;
    /* A file in place of the folder is refused later, and --overwrite would not help. */
    return parts->name && strcmp(file->name, request->output) == 0;
}

static bool begin_draft(struct answer *answer, const struct part *part, const char *folder,
                        struct drafts *drafts)
{
    SCOPED_TEXT struct text path = {0};
    struct output_file *file = &drafts->files[drafts->count++];
    *file = OUTPUT_FILE_CLOSED;
    text_printf(&path, "%s%s%s", answer->request->output, part->name ? "/" : "",
                part->name     ? part->name
                : part->suffix ? part->suffix
                               : "");
    return text_check(&path, answer->error) &&
           output_file_begin(file, answer, text_string(&path), folder);
}

static bool write_draft(struct answer *answer, const struct part *part,
                        const struct output_file *file)
{
    FILE *out = fdopen(dup(file->draft.fd), "w");
    if (!out)
        return fail(answer->error, "%s: %s", file->path, strerror(errno));
    bool written =
        part->write(answer, out) && ((fflush(out) == 0 && !ferror(out)) ||
                                     fail(answer->error, "%s: %s", file->path, strerror(errno)));
    fclose(out);
    return written && output_file_finish(file, answer);
}

/* A folder that is to be made is made last, so its files are drafted in the nearest that exists. */
static void find_draft_folder(const char *output, bool is_folder, char *folder)
{
    snprintf(folder, PATH_MAX, "%s", output);
    for (bool goes_up = !is_folder || access(folder, F_OK) != 0; goes_up;) {
        folder_of(folder, folder);
        goes_up = is_folder && access(folder, F_OK) != 0 && strlen(folder) > 1;
    }
}

static bool write_files(struct answer *answer, const struct exporter *exporter)
{
    const char *output = answer->request->output;
    bool is_folder = exporter->parts[0].name;
    char folder[PATH_MAX];
    struct stat status;
    SCOPED(drafts_close) struct drafts drafts = {0};
    if (is_folder && stat(output, &status) == 0 && !S_ISDIR(status.st_mode))
        return fail(answer->error, "%s: is not a folder; name one to write the tables in", output);
    find_draft_folder(output, is_folder, folder);
    for (size_t i = 0; i < MOST_PARTS && exporter->parts[i].write; i++)
        if ((!exporter->parts[i].is_there || exporter->parts[i].is_there(answer)) &&
            !begin_draft(answer, &exporter->parts[i], folder, &drafts))
            return false;
    for (size_t i = 0; i < drafts.count; i++)
        if (!write_draft(answer, &exporter->parts[i], &drafts.files[i]))
            return false;
    bool published = !is_folder || private_folder_create(output, answer->error);
    for (size_t i = 0; published && i < drafts.count; i++)
        published = output_file_publish(&drafts.files[i], answer);
    return published;
}

static const char *unused_option(const struct request *request, unsigned used)
{
    if (request->limit_given && !(used & USES_LIMIT))
        return "--limit";
    if (request->app.count && !(used & USES_MEASURE))
        return "--app";
    if (export_options(request)->measure && !(used & USES_MEASURE))
        return "--measure";
    if (export_options(request)->strings && !(used & USES_STRINGS))
        return "--strings";
    return export_options(request)->name && !(used & USES_NAME) ? "--name" : NULL;
}

static bool build(struct answer *answer)
{
    const struct request *request = answer->request;
    const struct exporter *exporter = exporter_of(request);
    const char *unused = unused_option(request, exporter->options);
    if (unused)
        return fail_usage(answer->error, "--format %s does not take %s", exporter->format, unused);
    if (!(exporter->options & USES_STRINGS) && !answer_require(answer, NEEDS_HEAP))
        return false;
    progress_begin(&answer->work->progress, "exporting", 0);
    if (!(exporter->options & USES_STRINGS)
            ? !answer_warn(answer,
                           "--format %s is a full copy, with the program's data in it; to "
                           "share one, export from a copy that holdfast redact made",
                           exporter->format)
            : !export_options(request)->strings && !answer_hide_data(answer))
        return false;
    if (request->output && strcmp(request->output, "-") != 0)
        return write_files(answer, exporter);
    if (exporter->parts[0].name)
        return fail_usage(answer->error, "--format %s needs -o and the folder to write",
                          exporter->format);
    bool is_binary =
        exporter->parts[0].write == export_pprof || exporter->parts[0].write == export_hprof;
    if (request->form == FORM_JSON)
        return fail_usage(answer->error, "with --json, export needs -o and a file to write");
    if ((!request->output || is_binary) && isatty(STDOUT_FILENO))
        return fail_usage(answer->error, "export needs -o and the file to write");
    return exporter->parts[0].write(answer, stdout) &&
           ((fflush(stdout) == 0 && !ferror(stdout)) ||
            fail(answer->error, "cannot write the result: %s", strerror(errno)));
}

static void print(struct page *page, const struct answer *answer)
{
    const json_t *result = answer->result;
    if (!json_object_get(result, "file"))
        return;
    print_written(page, result);
    page_newline(page);
    page_write(page, STYLE_FAINT, exporter_of(answer->request)->next);
    page_newline(page);
}

static const struct option_spec OPTIONS[] = {
    {"output", "FILE", "the file or folder to write; -o for short", AS_OUTPUT},
    {"format", "pprof|folded|heapsnapshot|csv|chrome|hprof", "what to write",
     AS_CHOICE(struct export_options, format, 0), .is_required = true},
    {"measure", "retained|live|allocated|time",
     "what pprof and folded show; by default, what the file has",
     AS_CHOICE(struct export_options, measure, MEASURE_RETAINED)},
    {"name", "NAME", "what csv calls the snapshot; by default, FILE",
     AS_TEXT(struct export_options, name)},
    {"strings", NULL, "in a profile or timeline, include keys, values and threads' names",
     AS_FLAG(struct export_options, strings)},
    {"limit", "N",
     "the most nodes of a profile (10,000) or calls of a timeline (a million); 0 for all",
     AS_LIMIT},
    {0},
};

static const char *const EXAMPLES[] = {
    "app.hprof --format pprof -o heap.pb.gz",
    "retained memory by holder, for go tool pprof",
    "app.hfr --format folded --measure allocated -o allocated.txt",
    "allocations by stack, for a flame graph",
    "app.hprof --format heapsnapshot -o app.heapsnapshot",
    "a JVM's heap, for Chrome DevTools",
    "app.hprof --format csv --name pod-1 -o fleet/pod-1",
    "classes, objects and references, for DuckDB or Spark",
    "app.hfr --format chrome -o timeline.json",
    "a trace as a timeline, for Perfetto or speedscope",
    "core.4242 --format hprof -o app.hprof",
    "a JVM's core file as an ordinary heap dump",
    NULL,
};

const struct view EXPORT_VIEW = {
    .name = "export",
    .summary = "write a file for another tool",
    .description =
        "Writes to the file of -o, or else to standard output. pprof and folded give retained "
        "memory by holder, or a recording's allocations or time by stack. heapsnapshot is any "
        "heap in V8's format, csv is a folder of three tables, chrome is a trace's timeline, and "
        "hprof is a JVM's core as a heap dump. Profiles and timelines have only names from the "
        "source. The other formats are full copies.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP | NEEDS_EVENTS,
    .does = DOES_WRITE,
    OWN_OPTIONS(OPTIONS, struct export_options, 0),
    .wrote = wrote,
    .tells_owners = true,
    .heeds_app = true,
    .build = build,
    .print = print,
};
