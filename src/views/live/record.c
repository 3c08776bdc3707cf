#include "base/quantity.h"
#include "formats/recording/hfr.h"
#include "live/agent.h"
#include "live/bindings.h"
#include "live/python_process.h"
#include "live/recording_run.h"
#include "views/live/record_stream.h"
#include "views/recording/trace/notices.h"
#include "views/recording/trace/watched.h"

#include <glob.h>
#include <string.h>
#include <time.h>

#define USUAL_INTERVAL (512 * KIB)
#define SUFFIX ".hfr"

static bool check_request(const struct request *request, struct error *error)
{
    if (!*request->program == !record_options(request)->pid)
        return fail_usage(error, "record needs either -p PID, or -- and a program to run");
    SCOPED(process_close) struct process process = PROCESS_CLOSED;
    if (record_options(request)->pid &&
        process_open(&process, record_options(request)->pid, &(struct error){0}) &&
        process_is_python(&process))
        return fail(error,
                    "process %d is a Python, which can be recorded only from its start; holdfast "
                    "snapshot and leaks work on it as it is",
                    record_options(request)->pid);
    return true;
}

static void announce(void *context, uint64_t rewritten_methods, const char *unmatched)
{
    const struct request *request = ((const struct record_stream *)context)->answer->request;
    if (settings_trace(&record_options(request)->settings))
        fprintf(stderr, "holdfast: put hooks in %s method%s\n",
                readable_count(rewritten_methods).text, plural(rewritten_methods));
    if (*unmatched)
        fprintf(stderr, "holdfast: nothing that is loaded so far matches %s\n", unmatched);
    if (record_options(request)->duration)
        fprintf(stderr, "holdfast: recording JVM %d for %s\n", record_options(request)->pid,
                readable_duration(record_options(request)->duration).text);
    else
        fprintf(stderr, "holdfast: recording JVM %d; press Ctrl-C to stop\n",
                record_options(request)->pid);
}

/* A build starts several JVMs, and a pattern is meant for only some. So the first file's notes are
 * given only if every file has some. */
static bool warn_of_notes(struct answer *answer, const json_t *list)
{
    for (size_t i = json_array_size(list); i--;) {
        SCOPED(source_close) struct source source = {0};
        SCOPED(recorded_free) struct recorded recorded = {0};
        struct error ignored;
        if (!source_open(&source, string_at(json_array_get(list, i), "file"), &ignored) ||
            !recorded_open(&recorded, &source, &ignored))
            return true;
        SCOPED(trace_notes_free) struct trace_notes notes = trace_notes_of(&recorded);
        if (!trace_notes_may_warn(&notes))
            return true;
        if (!i && recorded_visit(&recorded, trace_notes_take, &notes, &ignored))
            return warn_of_unmatched(answer, &notes) && warn_of_caveats(answer, &notes);
    }
    return true;
}

static const char *why_stopped(const struct hfr_status *status)
{
    if (status->state == HFR_FAILED)
        return strerror((int)status->error_number);
    return status->error_number
               ? "it had taken half of the free space on its disk; --max-size sets another limit"
               : "it reached --max-size";
}

/* A file that is no recording, or is from before `since`, is left out. */
static bool add_file(struct answer *answer, json_t *list, const char *path, uint64_t since)
{
    SCOPED(source_close) struct source source = {0};
    SCOPED(recording_free) struct recording recording = {0};
    struct error ignored;
    if (!source_open(&source, path, &ignored) || source_needs_unpacking(&source) ||
        !recording_open(&recording, &source, &ignored) ||
        recording.process.start_since_1970 < since)
        return true;
    bool whole = recording.status.state != HFR_FAILED && recording.status.state != HFR_AT_LIMIT;
    uint64_t dropped = whole ? recording_lost_events(&recording) : 0;
    return (!dropped || answer_warn(answer, "%s lacks %s event%s, which had to be dropped", path,
                                    readable_count(dropped).text, plural(dropped))) &&
           answer_add_row(answer, list,
                          json_pack("{so sI sI sb ss ss}", "file", json_of_bytes(path, ""),
                                    "file_bytes", (json_int_t)source.size, "pid",
                                    (json_int_t)recording.process.pid, "whole", whole, "command",
                                    text_string(&recording.process.command), "language",
                                    text_string(&recording.process.language))) &&
           (whole ||
            answer_warn(answer, "%s stopped early: %s", path, why_stopped(&recording.status)));
}

static bool warn_of_nothing(struct answer *answer)
{
    struct error no_agent = {0};
    agent_check(&no_agent);
    return answer_warn(answer,
                       "nothing was recorded: the program started no JVM that took the agent from "
                       "JAVA_TOOL_OPTIONS, and no %s%s%s",
                       record_options(answer->request)->settings.roots
                           ? "dynamically linked native program of OCaml 4.13, 4.14 or 5.3"
                       : record_options(answer->request)->settings.refs
                           ? "Python that took its binding from PYTHONPATH, or Node whose addons "
                             "made a reference"
                           : "Python that took its binding from PYTHONPATH",
                       *no_agent.message ? "; " : "", no_agent.message) &&
           (!record_options(answer->request)->settings.roots ||
            binding_exists(OCAML_BINDING_FILE) ||
            answer_warn(answer, "this Holdfast has no OCaml binding (" OCAML_BINDING_FILE
                                "), which is built only for x86-64"));
}

/* The other processes put their ids before the suffix. */
static bool add_files(struct answer *answer, uint64_t since)
{
    const char *output = answer->request->output;
    size_t stem = strlen(output) - (ends_with(output, SUFFIX) ? strlen(SUFFIX) : 0);
    SCOPED_TEXT struct text pattern = {0};
    text_add_glob_literal(&pattern, output, stem);
    text_printf(&pattern, ".[1-9]*%s", output + stem);
    SCOPED(globfree) glob_t others = {0};
    glob(text_string(&pattern), 0, NULL, &others);
    json_t *list = answer_new_list(answer, answer->result, "recordings");
    bool added = list && add_file(answer, list, output, since);
    for (size_t i = 0; added && !record_options(answer->request)->pid && i < others.gl_pathc; i++)
        added = add_file(answer, list, others.gl_pathv[i], since);
    return added && warn_of_notes(answer, list) &&
           (json_array_size(list) || warn_of_nothing(answer));
}

static bool build(struct answer *answer)
{
    const struct request *request = answer->request;
    SCOPED(record_stream_free) struct record_stream stream = {answer, .page = page_open(stdout)};
    struct recording_request order = {record_options(request)->settings,
                                      request->program,
                                      record_options(request)->pid,
                                      record_options(request)->duration,
                                      announce,
                                      record_options(request)->stream ? record_stream_follow : NULL,
                                      &stream,
                                      record_options(request)->stream ||
                                          request->form != FORM_TEXT};
    order.settings.output = request->output;
    answer->follows_lines = record_options(request)->stream;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    bool ended = false;
    if (!check_request(request, answer->error) ||
        (record_options(request)->pid ? !record_running(&order, &ended, answer->error)
                                      : !record_program(&order, &answer->status, answer->error)))
        return false;
    return add_files(answer, (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec) &&
           (record_options(request)->pid ||
            answer_set(answer, answer->result, "status", json_integer(answer->status))) &&
           (!record_options(request)->pid || !*order.settings.watch || *order.settings.trace ||
            add_watched_from(answer, request->output)) &&
           (!ended || answer_warn(answer, "the JVM ended during the recording")) &&
           (!*stream.trouble.message ||
            answer_warn(answer, "the stream broke off: %s", stream.trouble.message)) &&
           (settings_want_events(&order.settings) || order.settings.roots ||
            strcmp(string_at(json_array_get(json_object_get(answer->result, "recordings"), 0),
                             "language"),
                   "python") == 0 ||
            answer_warn(answer, "there were no events to record; add --refs, --allocs, --roots, "
                                "--trace or --watch"));
}

/* Standard output is the program's. */
static void print(struct page *out, const struct answer *answer)
{
    const json_t *list = json_object_get(answer->result, "recordings");
    const struct settings *settings = &record_options(answer->request)->settings;
    struct page page = page_open(stderr);
    print_watched(out, answer->result);
    fflush(out->out);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *row = json_array_get(list, i);
        page_printf(&page, STYLE_PLAIN, "Wrote %s (%s), of process %d: ", string_at(row, "file"),
                    readable_size(number_at(row, "file_bytes")).text, (int)number_at(row, "pid"));
        page_write_fitted(&page, STYLE_FAINT, string_at(row, "command"));
        page_newline(&page);
    }
    const char *first = string_at(json_array_get(list, 0), "file");
    if (*first && settings->refs)
        page_command(&page, "Next: ", (const char *[]){"refs", first, NULL});
    if (*first && settings->allocs)
        page_command(&page, "Next: ", (const char *[]){"allocs", first, NULL});
    if (*first && settings->roots)
        page_command(&page, "Next: ", (const char *[]){"roots", first, NULL});
    if (*first && settings_trace(settings))
        page_command(&page, "Next: ", (const char *[]){"trace", first, NULL});
}

static bool wrote(const struct request *request, const struct source *file)
{
    (void)request;
    return HFR_FORMAT.recognises(file->head, file->head_size);
}

static const char *const EXAMPLES[] = {
    "--refs -o app.hfr -- java -jar app.jar",
    "run a program, and keep a ledger of its JNI references",
    "--allocs -o app.hfr -p 4242 --for 5m",
    "sample a running JVM's allocations for five minutes",
    "--refs --stream -o app.hfr -- mvn test",
    "record every JVM that a build starts, and watch the first",
    "--trace 'com.acme.*' --events exceptions -o app.hfr -- java -jar app.jar",
    "trace the calls and exceptions of your own code",
    "--refs --type Matrix -o app.hfr -- python3 app.py",
    "follow the reference counts of a Python type's instances",
    "--refs -o app.hfr -- node app.js",
    "keep a ledger of the references that a Node's addons make",
    "--roots -o app.hfr -- ./app.exe",
    "keep what an OCaml program's last ten collections saw",
    "--watch com.acme.Cache.entries -o app.hfr -p 4242 --for 30s",
    "see who writes a field, or adds to its collection, in a running JVM",
    NULL,
};

const struct view RECORD_VIEW = {
    .name = "record",
    .argument = "[-p PID | -- PROGRAM...]",
    .summary = "record a program's native references, allocations, roots or calls",
    .description =
        "Runs a program, records each JVM, Python, Node or OCaml process in it, and exits with "
        "its status. With -p it attaches to a running JVM until Ctrl-C, and then takes its hooks "
        "out. The agent stays loaded but idle, and a trace leaves one class and some metaspace "
        "behind. A snapshot that is taken during a recording has the recorded stacks.",
    .examples = EXAMPLES,
    .needs = NEEDS_PROCESS,
    .does = DOES_WRITE | DOES_ATTACH,
    .operands = A_PROGRAM,
    OWN_OPTIONS(RECORD_OPTIONS, struct record_options, .settings.interval = USUAL_INTERVAL),
    .wrote = wrote,
    .build = build,
    .print = print,
};
