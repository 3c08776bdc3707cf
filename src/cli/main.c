#include "base/memory_failures.h"
#include "base/quantity.h"
#include "cli/help.h"
#include "cli/progress_bar.h"
#include "command/answering.h"
#include "command/parsing.h"
#include "views/live/live_input.h"
#include "web/commands.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum exit_status { STATUS_DONE, STATUS_FAILED, STATUS_USAGE, STATUS_OVER_LIMIT };

/* Always one line, so that a script can take it whole. */
static void report(const char *kind, const char *message, const char *advice)
{
    struct page page = page_open(stderr);
    page.width = 0;
    page_write(&page, STYLE_ALERT, kind);
    page_printf(&page, STYLE_PLAIN, "%s%s", message, advice);
    /* With no memory left to escape it, the message is that there is none. */
    if (page.failed)
        fputs("holdfast: out of memory", stderr);
    page_newline(&page);
}

static void report_warnings(const struct answer *answer)
{
    const json_t *warnings = json_object_get(answer->result, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        report("holdfast: warning: ", json_string_value(json_array_get(warnings, i)), "");
    if (answer->snapshot->cache_trouble.message[0])
        report("holdfast: the index was not cached: ", answer->snapshot->cache_trouble.message, "");
}

static void report_timings(const struct progress *progress)
{
    for (unsigned i = 0; i < progress->finished_count; i++)
        fprintf(stderr, "%8.3f s %10s  %s\n", progress->finished[i].seconds,
                readable_size(progress->finished[i].peak_memory).text, progress->finished[i].name);
}

static bool compute(struct command *command, struct answer *answer, struct taken_input *taken)
{
    struct request *request = &command->request;
    if (command->view->input != INPUT_FILE)
        return build_answer(command, answer);
    /* Or else libdw would tell a server which libraries a recording has, and wait for it. */
    unsetenv("DEBUGINFOD_URLS");
    if (command->view->options & TAKES_SNAPSHOT_OPTIONS && !take_input(answer, request, taken))
        return false;
    struct open_options options = {request->read, !request->no_cache};
    answer->snapshot->heap_optional = true; /* the view says whether it needs one */
    if (!snapshot_open(answer->snapshot, request->file, &options, answer->work, answer->error))
        return false;
    progress_begin(&answer->work->progress, "working out the answer", 0);
    return build_answer(command, answer);
}

/* How a command that was done ends. */
struct outcome {
    struct error verdict;
    int status;
};

static bool run(struct command *command, struct outcome *outcome, struct error *error)
{
    SCOPED(taken_input_free) struct taken_input taken = {0};
    SCOPED(snapshot_close) struct snapshot snapshot = {0};
    json_auto_t *result = json_object();
    struct work work = {.threads = command->threads};
    struct answer answer = {&command->request, &snapshot, &work, result, .error = error};
    if (!result)
        return fail_memory(error);
    if (command->memory && !snapshots_limit_memory(command->memory, error))
        return false;

    struct progress_bar bar;
    bool has_terminal = command->view->input != INPUT_PROGRAM;
    if (has_terminal)
        progress_bar_start(&bar, &work.progress);
    bool computed = compute(command, &answer, &taken);
    progress_begin(&work.progress, NULL, 0);
    if (has_terminal)
        progress_bar_stop(&bar);
    if (!computed)
        return false;
    *outcome = (struct outcome){answer.verdict, answer.status};
    report_warnings(&answer);
    if (command->timings)
        report_timings(&work.progress);
    return write_answer(command, &answer, stdout);
}

static bool act(struct command *command, struct outcome *outcome, struct error *error)
{
    struct page page = page_open(stdout);
    if (command->action == ACTION_HELP)
        print_help(&page, command);
    else if (command->action == ACTION_VERSION)
        puts("holdfast " HOLDFAST_VERSION);
    else if (!run(command, outcome, error))
        return false;
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           fail(error, "cannot write the result: %s", strerror(errno));
}

static void *allocate_for_json(size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        note_memory_failure();
    return memory;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* for the widths of characters */
    signal(SIGXFSZ, SIG_IGN);       /* a limit on file size then only makes a write fail */
    json_set_alloc_funcs(allocate_for_json, free);

    struct command command = default_command();
    command.own_views = PAGE_VIEWS;
    struct error error = {0};
    struct outcome outcome = {0};
    if (parse_command(argv + (argc > 0), &command, &error) && act(&command, &outcome, &error)) {
        if (outcome.verdict.message[0])
            report("holdfast: ", outcome.verdict.message, "");
        return outcome.verdict.message[0] ? STATUS_OVER_LIMIT : outcome.status;
    }
    char advice[64] = "";
    if (error.wrong_usage)
        snprintf(advice, sizeof advice, "; see holdfast %s%s--help",
                 command.view ? command.view->name : "", command.view ? " " : "");
    report("holdfast: ", error.message, advice);
    return error.wrong_usage ? STATUS_USAGE : STATUS_FAILED;
}
