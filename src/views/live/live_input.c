#include "views/live/live_input.h"

#include "base/quantity.h"
#include "live/process.h"
#include "views/live/capture.h"
#include "views/live/watching.h"

#include <string.h>
#include <unistd.h>

bool names_process(const char *word)
{
    return parse_pid(word, &(pid_t){0}) && access(word, F_OK) != 0;
}

static bool take_once(struct answer *answer, struct taken_input *input, pid_t pid,
                      const char *output)
{
    const struct request *request = answer->request;
    struct capture capture = {answer,
                              output ? output : input->dump.path,
                              output,
                              request->view->has_suspects,
                              .cancelled = request->cancelled,
                              .row = json_object(),
                              .heaps = &input->heaps};
    if (!answer_set(answer, answer->result, "snapshot", capture.row) || !take_heaps(&capture, pid))
        return false;
    if (capture.lacks_worker)
        error_set(&input->gap, ERROR_FAILED, "a worker is left out");
    input->heaps.count = request->view->has_suspects ? input->heaps.count : 1;
    return true;
}

/* In a new snapshot the same id may be another object's. */
static bool check_argument(const struct request *request, struct error *error)
{
    const char *word = request->argument;
    bool names_object = word && (strstr(request->view->argument, "OBJECT") ||
                                 strstr(request->view->argument, "WHAT"));
    return !names_object || !(starts_with(word, "0x") || starts_with(word, "@")) ||
           fail_usage(
               error,
               "%.40s is an id in an earlier snapshot; give that file in place of the process id",
               word);
}

bool take_input(struct answer *answer, struct taken_input *input)
{
    const struct request *request = answer->request;
    const char *output = request->view->keeps_snapshot ? request->output : NULL;
    const char *suffix = NULL;
    pid_t pid = 0;
    if (output && strcmp(output, "-") == 0)
        return fail_usage(answer->error, "only snapshot writes to standard output; give -o a file");
    if (!check_argument(request, answer->error) ||
        !recognise_process(answer, request->file, &pid, &suffix))
        return false;
    char name[64];
    snprintf(name, sizeof name, "%d%s", pid, suffix);
    if ((!output && !kept_dump_open(&input->dump, name, !request->no_cache, answer->error)) ||
        !(request_watches(request) ? watch_process(answer, input, pid)
                                   : take_once(answer, input, pid, output)))
        return false;
    input->dump.keep = !output && kept_dump_fits(&input->dump);
    return answer_set(answer, json_object_get(answer->result, "snapshot"), "kept",
                      json_boolean(output || input->dump.keep));
}

void taken_input_free(struct taken_input *input)
{
    for (size_t i = 0; i < input->heaps.count; i++) {
        struct taken_heap *heap = &input->heaps.at[i];
        if (*heap->first_path)
            remove_snapshot(heap->first_path);
        series_free(&heap->series);
    }
    array_free(&input->heaps);
    kept_dump_close(&input->dump);
}

static void print_pause(struct page *page, const char *subject, const json_t *row)
{
    page_printf(page, STYLE_PLAIN, " The %s was paused for %s%s.", subject,
                json_is_false(json_object_get(row, "pause_exact")) ? "at most " : "",
                readable_duration(number_at(row, "pause_ns")).text);
    page_newline(page);
}

static void print_file(struct page *page, const char *subject, const json_t *row)
{
    page_printf(page, STYLE_PLAIN, "Wrote %s (%s).", string_at(row, "file"),
                readable_size(number_at(row, "file_bytes")).text);
    print_pause(page, subject, row);
}

static void print_files(struct page *page, const char *subject, const json_t *row)
{
    const json_t *parts = json_object_get(row, "parts");
    print_file(page, subject, row);
    for (size_t i = 0; i < json_array_size(parts); i++)
        print_file(page, "worker thread", json_array_get(parts, i));
}

void print_taken(struct page *page, const struct answer *answer, const json_t *row)
{
    const char *subject = strcmp(string_at(row, "runtime"), "jvm") == 0 ? "JVM" : "process";
    const json_t *workers = json_object_get(row, "workers");
    if (json_is_false(json_object_get(row, "kept"))) {
        page_printf(page, STYLE_PLAIN, "Took a dump of %s, which only %s would keep.",
                    readable_size(number_at(row, "file_bytes")).text,
                    answer->request->view->keeps_snapshot ? "-o" : "holdfast snapshot");
        print_pause(page, subject, row);
        return;
    }
    if (!view_reads_file(answer->request->view)) {
        print_files(page, subject, row);
        for (size_t i = 0; i < json_array_size(workers); i++)
            print_files(page, "worker", json_array_get(workers, i));
        return;
    }
    print_file(page, subject, row);
    size_t more = json_array_size(json_object_get(row, "parts"));
    for (size_t i = 0; i < json_array_size(workers); i++)
        more += 1 + json_array_size(json_object_get(json_array_get(workers, i), "parts"));
    if (!more)
        return;
    page_printf(page, STYLE_PLAIN, "Beside that %s the heap%s of %zu worker%s.",
                more == 1 ? "is" : "are", plural(more), more, plural(more));
    page_newline(page);
}
