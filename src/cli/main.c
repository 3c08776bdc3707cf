#include "base/json_memory.h"
#include "base/quantity.h"
#include "cli/help.h"
#include "cli/progress_bar.h"
#include "command/parsing.h"
#include "mcp/commands.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each thread has a few buffers, which do not spill. */
#define BYTES_A_THREAD (32 * MIB)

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
    if (answer->input->file.cache_trouble.message[0])
        report("holdfast: the index was not cached: ", answer->input->file.cache_trouble.message,
               "");
}

static void report_timings(const struct progress *progress)
{
    for (unsigned i = 0; i < progress->finished_count; i++) {
        const struct phase_time *phase = &progress->finished[i];
        fprintf(stderr, "%8.3f s %10s %8.3f cpu %8.3f serial  %s\n", phase->seconds.wall,
                readable_size(phase->peak_memory).text, phase->seconds.processor,
                phase->seconds.serial, phase->name);
    }
}

static bool run(struct question *question, struct opened_input *input, struct error *error)
{
    const struct request *request = &question->request;
    if (request->memory)
        inputs_limit_memory(request->memory);
    question->request.threads =
        (unsigned)MIN(request->threads, inputs_memory() / BYTES_A_THREAD + 1);
    struct work work = {.threads = request->threads};

    struct progress_bar bar;
    bool has_terminal = request->view->operands != A_PROGRAM;
    if (has_terminal)
        progress_bar_start(&bar, &work.progress);
    question->is_written = true;
    bool answered = ask(question, input, &work, error);
    progress_begin(&work.progress, NULL, 0);
    if (has_terminal)
        progress_bar_stop(&bar);
    if (!answered)
        return false;
    report_warnings(&question->answer);
    if (request->timings)
        report_timings(&work.progress);
    return write_answer(question, question->answer.took_stdout ? stderr : stdout);
}

static bool act(struct question *question, struct error *error)
{
    SCOPED(input_close) struct opened_input input = {0};
    struct page page = page_open(stdout);
    if (question->request.help)
        print_help(&page, question->request.view);
    else if (question->request.version)
        puts("holdfast " HOLDFAST_VERSION);
    else if (!run(question, &input, error))
        return false;
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           fail(error, "cannot write the result: %s", strerror(errno));
}

static void do_nothing(int number)
{
    (void)number;
}

/* A limit on file size then only makes a write fail. A program that we start would inherit SIG_IGN,
 * but not a handler. */
static void survive_file_size_limit(void)
{
    struct sigaction inherited;
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = do_nothing}, &inherited);
    if (inherited.sa_handler == SIG_IGN)
        sigaction(SIGXFSZ, &inherited, NULL);
}

int main(int argc, char **argv)
{
    survive_file_size_limit();
    spill_large_json();

    SCOPED(question_free) struct question question = question_new(NULL);
    struct error error = {0};
    if (parse_words(argv + (argc > 0), PROGRAM_VIEWS, &question.request, &error) &&
        act(&question, &error)) {
        const char *verdict = question.answer.verdict.message;
        if (*verdict)
            report("holdfast: ", verdict, "");
        return *verdict ? STATUS_OVER_LIMIT : question.answer.status;
    }
    const struct view *view = question.request.view;
    char advice[64] = "";
    if (error.code == ERROR_USAGE)
        snprintf(advice, sizeof advice, "; see holdfast %s%s--help", view ? view->name : "",
                 view ? " " : "");
    report("holdfast: ", error.message, advice);
    return error.code == ERROR_USAGE ? STATUS_USAGE : STATUS_FAILED;
}
