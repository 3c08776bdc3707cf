#include "views/live/live_input.h"

#include "base/quantity.h"
#include "live/runtimes.h"
#include "views/output_file.h"

#include <unistd.h>

static bool may_replace(const void *answer, const char *path)
{
    return check_replaceable(answer, path);
}

static bool check_names(const struct answer *answer, const struct live_runtime *runtime,
                        const struct destination *output)
{
    if (!destination_check(output, answer->error))
        return false;
    if (!runtime->companion_suffix || destination_is_stream(output))
        return true;
    SCOPED_TEXT struct text companion = {0};
    text_printf(&companion, "%s%s", output->path, runtime->companion_suffix);
    return text_check(&companion, answer->error) &&
           check_output(text_string(&companion), answer->error) &&
           (!output->may_replace || check_replaceable(answer, text_string(&companion)));
}

static bool describe_parts(struct answer *answer, const struct snapshot_result *result,
                           const char *output, json_t *row)
{
    json_t *list = result->part_count ? answer_new_list(answer, row, "parts") : NULL;
    for (size_t i = 0; i < result->part_count; i++) {
        const struct snapshot_part *part = &result->parts[i];
        char path[PATH_MAX];
        if (!list || !sibling_path(output, part->name, path, answer->error) ||
            !answer_add_row(answer, list,
                            json_pack("{ss so sI sI}", "name", part->name, "file",
                                      json_of_bytes(path, ""), "file_bytes",
                                      (json_int_t)part->bytes, "pause_ns",
                                      (json_int_t)part->pause)))
            return false;
    }
    return true;
}

static bool describe_counts(struct answer *answer, const struct companion_counts *counts,
                            json_t *row)
{
    return answer_merge(answer, row,
                        json_pack("{sI sI sI sI}", "locals", (json_int_t)counts->locals,
                                  "named_locals", (json_int_t)counts->named_locals, "globals",
                                  (json_int_t)counts->globals, "samples",
                                  (json_int_t)counts->samples));
}

static bool take_from(struct answer *answer, const struct process *process,
                      const struct live_runtime *runtime, const char *output, json_t *row)
{
    const struct request *request = answer->request;
    struct snapshot_options options = {
        .output = {output, request->output ? may_replace : NULL, answer},
        .method = request->dump.method,
        .gzip = request->dump.gzip || ends_with(output, ".gz"),
        .no_gc = request->dump.no_gc,
        .force = request->dump.force,
        .progress = &answer->work->progress,
        .cancelled = request->cancelled,
    };
    struct snapshot_result result = {0};
    return check_names(answer, runtime, &options.output) &&
           runtime->snapshot(process, &options, &result, answer->error) &&
           (!*result.warning.message || answer_warn(answer, "%s", result.warning.message)) &&
           answer_merge(
               answer, row,
               json_pack("{si ss ss? so so? sI sI sb}", "pid", process->pid, "runtime",
                         runtime->name, "method", method_name(result.method), "file",
                         json_of_bytes(output, ""), "companion",
                         result.has_companion ? json_of_bytes(output, runtime->companion_suffix)
                                              : NULL,
                         "file_bytes", (json_int_t)result.bytes, "pause_ns",
                         (json_int_t)result.pause, "pause_exact", result.pause_is_exact)) &&
           (!runtime->companion_suffix || describe_counts(answer, &result.counts, row)) &&
           describe_parts(answer, &result, output, row);
}

static bool open_named(struct answer *answer, const char *word, struct process *process,
                       const struct live_runtime **runtime)
{
    pid_t pid = 0;
    return parse_pid(word, &pid) ? runtime_open(process, pid, runtime, answer->error)
                                 : fail_usage(answer->error, "'%s' is not a process id", word);
}

bool take_snapshot(struct answer *answer, const char *pid, const char *output, json_t *row)
{
    SCOPED(process_close) struct process process = PROCESS_CLOSED;
    const struct live_runtime *runtime = NULL;
    answer->took_stdout = strcmp(output, "-") == 0;
    return open_named(answer, pid, &process, &runtime) &&
           take_from(answer, &process, runtime, output, row);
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
                strcmp(string_at(row, "runtime"), "jvm") == 0 ? "JVM" : "process",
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
    SCOPED(process_close) struct process process = PROCESS_CLOSED;
    const struct live_runtime *runtime = NULL;
    if (request->output && strcmp(request->output, "-") == 0)
        return fail_usage(answer->error, "only snapshot writes to standard output; give -o a file");
    if (!open_named(answer, request->file, &process, &runtime))
        return false;
    char name[64];
    snprintf(name, sizeof name, "%d%s", process.pid, runtime->suffix);
    json_t *row = json_object();
    const char *path = request->output ? request->output : input->dump.path;
    if (!answer_set(answer, answer->result, "snapshot", row) ||
        (!request->output &&
         !kept_dump_open(&input->dump, name, !request->no_cache, answer->error)) ||
        !take_from(answer, &process, runtime, path, row))
        return false;
    request->file = path;
    input->dump.keep = !request->output && kept_dump_fits(&input->dump);
    return answer_set(answer, row, "kept", json_boolean(request->output || input->dump.keep));
}

void taken_input_free(struct taken_input *input)
{
    kept_dump_close(&input->dump);
}
