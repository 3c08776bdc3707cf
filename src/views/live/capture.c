#include "views/live/capture.h"

#include "base/quantity.h"
#include "formats/hprof/companion_layout.h"
#include "live/runtimes.h"
#include "live/workers.h"
#include "views/output_file.h"

#include <unistd.h>

static bool may_replace(const void *answer, const char *path)
{
    return check_replaceable(answer, path);
}

static bool check_names(const struct answer *answer, const struct live_runtime *runtime,
                        const struct destination *output)
{
    if (!destination_check(output, answer->error) ||
        (output->may_replace && !check_replaceable(answer, output->path)))
        return false;
    if (!runtime->companion_suffix || destination_is_stream(output))
        return true;
    SCOPED_TEXT struct text companion = {0};
    text_printf(&companion, "%s%s", output->path, runtime->companion_suffix);
    return text_check(&companion, answer->error) &&
           check_output(text_string(&companion), answer->error) &&
           (!output->may_replace || check_replaceable(answer, text_string(&companion)));
}

static bool add_heap(struct capture *capture, pid_t pid, const char *part, const char *path)
{
    struct taken_heap heap = {.pid = pid};
    snprintf(heap.part, sizeof heap.part, "%s", part);
    snprintf(heap.path, sizeof heap.path, "%s", path);
    return array_push(capture->heaps, capture->answer->error, heap);
}

static bool add_parts(struct capture *capture, pid_t pid, const struct snapshot_result *result,
                      const char *output, json_t *row)
{
    struct answer *answer = capture->answer;
    json_t *list = result->part_count ? answer_new_list(answer, row, "parts") : NULL;
    for (size_t i = 0; i < result->part_count; i++) {
        const struct snapshot_part *part = &result->parts[i];
        char path[PATH_MAX];
        if (!list || !sibling_path(output, part->name, path, answer->error) ||
            !add_heap(capture, pid, part->name, path) ||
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

static bool take_from(struct capture *capture, const struct process *process,
                      const struct live_runtime *runtime, const char *output, json_t *row)
{
    struct answer *answer = capture->answer;
    const struct dump_options *asked = &answer->request->dump;
    struct snapshot_options options = {
        .output = {output, capture->is_named_by_user ? may_replace : NULL, answer},
        .method = asked->method,
        .gzip = asked->gzip || ends_with(output, ".gz"),
        .no_gc = asked->no_gc &&
                 !(capture->is_in_series && runtime->collect && asked->method != METHOD_RUNTIME),
        .force = asked->force,
        .progress = &answer->work->progress,
        .cancelled = capture->cancelled,
    };
    struct snapshot_result result = {0};
    return check_names(answer, runtime, &options.output) &&
           (!capture->collects_first || !runtime->collect ||
            runtime->collect(process, answer->error)) &&
           runtime->snapshot(process, &options, &result, answer->error) &&
           add_heap(capture, process->pid, "", output) &&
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
           add_parts(capture, process->pid, &result, output, row);
}

/* One worker's trouble does not cost the others their snapshots. */
static bool take_worker(struct capture *capture, pid_t pid, json_t *list)
{
    struct answer *answer = capture->answer;
    SCOPED(process_close) struct process process = PROCESS_CLOSED;
    const struct live_runtime *runtime = NULL;
    json_auto_t *row = json_object();
    char part[32];
    char path[PATH_MAX];
    snprintf(part, sizeof part, "pid-%d", pid);
    if (!row)
        return fail_memory(answer->error);
    if (!runtime_open(&process, pid, &runtime, &(struct error){0}))
        return true;
    if (sibling_path(capture->output, part, path, answer->error) &&
        take_from(capture, &process, runtime, path, row))
        return answer_add_row(answer, list, json_incref(row));
    struct error trouble = *answer->error;
    capture->lacks_worker |= process_is_alive(&process);
    return trouble.code != ERROR_MEMORY && !(capture->cancelled && *capture->cancelled) &&
           answer_warn(answer, "worker %d is left out: %s", pid, trouble.message);
}

static bool take_workers(struct capture *capture, const u32_array *workers)
{
    struct answer *answer = capture->answer;
    if (!workers->count)
        return true;
    if (!capture->with_workers || strcmp(capture->output, "-") == 0)
        return answer_warn(
            answer,
            "this is of that process alone, and not of its %zu worker%s, which holdfast ps lists",
            workers->count, plural(workers->count));
    json_t *list = answer_new_list(answer, capture->row, "workers");
    for (size_t i = 0; list && i < workers->count; i++)
        if (!take_worker(capture, (pid_t)workers->at[i], list))
            return false;
    return list;
}

bool take_heaps(struct capture *capture, pid_t pid)
{
    struct answer *answer = capture->answer;
    SCOPED(process_close) struct process process = PROCESS_CLOSED;
    SCOPED(process_tree_free) struct process_tree tree = {0};
    SCOPED_ARRAY u32_array workers = {0};
    const struct live_runtime *runtime = NULL;
    return runtime_open(&process, pid, &runtime, answer->error) &&
           (answer->request->dump.no_workers ||
            (process_tree_read(&tree, answer->error) &&
             find_workers(&tree, &process, &workers, answer->error))) &&
           take_from(capture, &process, runtime, capture->output, capture->row) &&
           take_workers(capture, &workers);
}

bool recognise_process(struct answer *answer, const char *word, pid_t *pid, const char **suffix)
{
    SCOPED(process_close) struct process process = PROCESS_CLOSED;
    const struct live_runtime *runtime = NULL;
    if (!parse_pid(word, pid))
        return fail_usage(answer->error, "'%s' is not a process id", word);
    if (!runtime_open(&process, *pid, &runtime, answer->error))
        return false;
    *suffix = runtime->suffix;
    return true;
}

void remove_snapshot(const char *path)
{
    char companion[PATH_MAX + sizeof COMPANION_SUFFIX];
    snprintf(companion, sizeof companion, "%s" COMPANION_SUFFIX, path);
    unlink(path);
    unlink(companion);
}
