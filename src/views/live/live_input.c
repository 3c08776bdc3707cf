#include "views/live/live_input.h"

#include "base/quantity.h"
#include "formats/hprof/companion_layout.h"
#include "live/jvm_snapshot.h"
#include "live/python_process.h"
#include "views/output_file.h"

#include <sys/stat.h>
#include <unistd.h>

static bool may_replace(const void *answer, const char *path)
{
    return check_replaceable(answer, path);
}

static struct destination destination_of(const struct answer *answer, const char *output)
{
    return (struct destination){output, answer->request->output ? may_replace : NULL, answer};
}

static bool take_python_snapshot(struct answer *answer, pid_t pid, const char *output, json_t *row)
{
    uint64_t pause = 0;
    struct stat written = {0};
    if (answer->request->dump.gzip || ends_with(output, ".gz"))
        return fail_usage(answer->error, "Python cannot compress its snapshot; do that afterwards");
    if (answer->request->dump.no_gc || answer->request->dump.force)
        return fail_usage(answer->error, "--no-gc and --force are for a JVM, not for Python");
    progress_begin(&answer->work->progress, "waiting for Python's snapshot", 0);
    struct destination destination = destination_of(answer, output);
    if (!python_snapshot(pid, &destination, &pause, answer->error))
        return false;
    stat(output, &written);
    return answer_merge(answer, row,
                        json_pack("{si so sn sI sI sb}", "pid", pid, "file",
                                  json_of_bytes(output, ""), "companion", "file_bytes",
                                  (json_int_t)written.st_size, "pause_ns", (json_int_t)pause,
                                  "pause_exact", true));
}

bool take_snapshot(struct answer *answer, const char *pid, const char *output, json_t *row)
{
    const struct request *request = answer->request;
    struct jvm_snapshot_options options = {0, destination_of(answer, output),
                                           request->dump.gzip || ends_with(output, ".gz"),
                                           request->dump.no_gc, request->dump.force};
    struct jvm_snapshot_result result = {0};
    const struct companion_totals *totals = &result.totals;
    if (!parse_pid(pid, &options.pid))
        return fail_usage(answer->error, "'%s' is not a process id", pid);
    if (python_is_recorded(options.pid))
        return take_python_snapshot(answer, options.pid, output, row);
    SCOPED_TEXT struct text companion = {0};
    text_printf(&companion, "%s" COMPANION_SUFFIX, output);
    if (!text_check(&companion, answer->error) ||
        (request->output && !check_replaceable(answer, text_string(&companion))))
        return false;
    progress_begin(&answer->work->progress, "waiting for the JVM's dump", 0);
    return jvm_snapshot(&options, &result, answer->error) &&
           (!*totals->missing.message || answer_warn(answer, "%s", totals->missing.message)) &&
           answer_merge(
               answer, row,
               json_pack("{si so so? sI sI sb sI sI sI sI}", "pid", options.pid, "file",
                         json_of_bytes(output, ""), "companion",
                         result.has_companion ? json_of_bytes(output, COMPANION_SUFFIX) : NULL,
                         "file_bytes", (json_int_t)result.bytes, "pause_ns",
                         (json_int_t)(totals->pause ? totals->pause : result.dumping),
                         "pause_exact", totals->pause != 0, "locals", (json_int_t)totals->locals,
                         "named_locals", (json_int_t)totals->named_locals, "globals",
                         (json_int_t)totals->globals, "samples", (json_int_t)totals->samples));
}

void print_taken(struct page *page, const json_t *row)
{
    uint64_t bytes = number_at(row, "file_bytes");
    if (json_is_false(json_object_get(row, "kept")))
        page_printf(page, STYLE_PLAIN, "Took a dump of %s, which only -o would keep.",
                    readable_size(bytes).text);
    else
        page_printf(page, STYLE_PLAIN, "Wrote %s (%s).", string_at(row, "file"),
                    readable_size(bytes).text);
    page_printf(page, STYLE_PLAIN, " The %s was paused for %s%s.",
                json_object_get(row, "locals") ? "JVM" : "process",
                json_is_true(json_object_get(row, "pause_exact")) ? "" : "at most ",
                readable_duration(number_at(row, "pause_ns")).text);
    page_newline(page);
}

bool names_process(const char *word)
{
    return parse_pid(word, &(pid_t){0}) && access(word, F_OK) != 0;
}

bool take_input(struct answer *answer, struct request *request, struct taken_input *input)
{
    pid_t pid = 0;
    parse_pid(request->file, &pid);
    char name[32];
    snprintf(name, sizeof name, "%d.%s", pid, python_is_recorded(pid) ? "hfr" : "hprof");
    json_t *row = json_object();
    const char *path = request->output ? request->output : input->dump.path;
    if (!answer_set(answer, answer->result, "snapshot", row) ||
        (!request->output &&
         !kept_dump_open(&input->dump, name, !request->no_cache, answer->error)) ||
        !take_snapshot(answer, request->file, path, row))
        return false;
    request->file = path;
    input->dump.keep = !request->output && kept_dump_fits(&input->dump);
    return answer_set(answer, row, "kept", json_boolean(request->output || input->dump.keep));
}

void taken_input_free(struct taken_input *input)
{
    kept_dump_close(&input->dump);
}
