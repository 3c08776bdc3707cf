#include "command/asking.h"

#include "base/quantity.h"
#include "command/kept_answer.h"
#include "languages/owners.h"
#include "render/json_writer.h"
#include "views/heap_choice.h"
#include "views/output_file.h"

#include <stdlib.h>
#include <string.h>

struct question question_new(const struct request *like)
{
    static char *const NO_WORDS[] = {NULL};
    if (!like)
        return (struct question){
            .request = {.program = NO_WORDS, .threads = parallel_core_count()}};
    return (struct question){.request = {.file = like->file,
                                         .program = NO_WORDS,
                                         .read = like->read,
                                         .app = like->app,
                                         .no_cache = like->no_cache,
                                         .form = FORM_JSON,
                                         .threads = like->threads,
                                         .hides_text = like->hides_text,
                                         .cancelled = like->cancelled}};
}

/* They use the input, so they go before it is closed. */
static void release_late_rows(struct answer **answer)
{
    if ((*answer)->late)
        (*answer)->late->release((*answer)->late);
    (*answer)->late = NULL;
}

void question_free(struct question *question)
{
    row_store_free(&question->store);
    json_decref(question->answer.result);
    taken_input_free(&question->taken);
    free(question->request.own);
}

bool request_begin(struct request *request, const struct view *view, struct error *error)
{
    assert(!request->view);
    request->view = view;
    if (!view->defaults)
        return true;
    if (!(request->own = malloc(view->defaults_size)))
        return fail_memory(error);
    memcpy(request->own, view->defaults, view->defaults_size);
    return true;
}

bool request_set(struct request *request, const struct option_spec *option, const char *text,
                 struct error *error)
{
    enum output_form before = request->form;
    text = text ? text : option->value ? option->implied : "true";
    if (!option_store(option, text, request))
        return fail_usage(error, "'%s' will not do for --%s %s (%s)", text, option->name,
                          option->value ? option->value : "true|false", option->help);
    if (before != FORM_TEXT && before != request->form)
        return fail_usage(error, "the answer cannot be both JSON and CSV");
    struct option_list options = options_of(request->view);
    for (size_t i = 0; options.at[i]; i++)
        request->given |= (uint64_t)(options.at[i] == option) << i;
    request->limit_given |= option->is_shared && option->offset == offsetof(struct request, limit);
    return true;
}

bool view_only_reads(const struct view *view)
{
    return view_reads_file(view) && view->operands == ONE_FILE && !view->does && view->print;
}

static bool repeats_argument(const struct view *view)
{
    return view->argument && ends_with(view->argument, "...");
}

bool request_add_argument(struct request *request, const char *argument, struct error *error)
{
    if (!request->view->argument || (request->argument && !repeats_argument(request->view)))
        return fail_usage(error, "unexpected argument '%s'", argument);
    if (request->argument_count == MOST_ARGUMENTS)
        return fail_usage(error, "%s takes at most %d arguments", request->view->name,
                          MOST_ARGUMENTS);
    request->arguments[request->argument_count++] = argument;
    request->argument = request->arguments[0];
    return true;
}

bool request_set_parameters(struct request *request, const struct parameter *parameters,
                            struct error *error)
{
    for (const struct parameter *given = parameters; given->name; given++) {
        if (request->view->argument && strcmp(given->name, "arg") == 0) {
            if (!request_add_argument(request, given->value, error))
                return false;
            continue;
        }
        const struct option_spec *option =
            option_named(request->view, given->name, strlen(given->name));
        if (!option || option->is_setting || option->type == OPTION_PATH)
            return fail_usage(error, "%s has no parameter '%.80s'", request->view->name,
                              given->name);
        if (!request_set(request, option, given->value, error))
            return false;
    }
    return true;
}

/* The first of the named options that was given, or NULL. */
static const char *first_given(const struct request *request, const struct option_list *options,
                               const char *names)
{
    for (size_t i = 0; names && options->at[i]; i++)
        if (request->given >> i & 1 && parse_choice(options->at[i]->name, names, &(unsigned){0}))
            return options->at[i]->name;
    return NULL;
}

static bool fail_alone(const struct option_spec *option, struct error *error)
{
    SCOPED_TEXT struct text others = {0};
    text_add(&others, option->with);
    text_replace(&others, 0, '|', " or --");
    return text_check(&others, error) &&
           fail_usage(error, "--%s goes with --%s", option->name, text_string(&others));
}

static bool check_options(const struct request *request, struct error *error)
{
    struct option_list options = options_of(request->view);
    for (size_t i = 0; options.at[i]; i++) {
        const struct option_spec *option = options.at[i];
        bool is_given = request->given >> i & 1;
        const char *rival = first_given(request, &options, option->without);
        if (!is_given && option->is_required)
            return fail_usage(error, "%s needs %s%s %s (%s)", request->view->name,
                              option->letter ? "-" : "--",
                              option->letter ? (char[]){option->letter, 0} : option->name,
                              option->value, option->help);
        if (is_given && option->with && !first_given(request, &options, option->with))
            return fail_alone(option, error);
        if (is_given && rival)
            return fail_usage(error, "--%s does not go with --%s", option->name, rival);
    }
    return true;
}

static bool check_operands(const struct request *request, struct error *error)
{
    const struct view *view = request->view;
    if (request_watches(request) && !(request->file && names_process(request->file)))
        return fail_usage(error, "%s needs two or more heap dumps, oldest first, or a process id",
                          view->name);
    if (view_reads_file(view) && !request->file)
        return fail_usage(error, "%s needs a %s", view->name,
                          view->needs & NEEDS_EVENTS ? "file" : "heap dump");
    if (!view_reads_file(view) && request->file)
        return fail_usage(error, "%s is not a question about a file", view->name);
    return request->argument || !view->argument || view->argument[0] == '[' ||
           fail_usage(error, "%s needs %s%s", view->name, view->argument,
                      request->file ? " after the file" : "");
}

static void settle_limit(struct request *request)
{
    const struct view *view = request->view;
    if (!request->limit_given)
        request->limit =
            view->gives_all_rows && request->form != FORM_TEXT ? 0 : view->default_limit;
    request->limit = request->limit ? request->limit : UINT64_MAX;
}

static bool check_no_series_options(const struct request *request, struct error *error)
{
    const struct dump_options *dump = &request->dump;
    return !(dump->every || dump->count || dump->warm_up || dump->between) ||
           fail_usage(error,
                      "--every, --count, --between and --warm-up go with a process id and no file");
}

static bool check_no_process_options(const struct request *request, struct error *error)
{
    struct option_list options = options_of(request->view);
    if (!view_dumps_process(request->view))
        return true;
    const char *given = first_given(request, &options, "method|gzip|no-gc|force|no-workers");
    given = request->view->keeps_snapshot && request->output ? "output" : given;
    return given ? fail_usage(error, "options such as --%s go with a process id, not a file", given)
                 : check_no_series_options(request, error);
}

/* CSV has no place to say so. */
static bool warn_of_omitted_rows(struct answer *answer)
{
    const struct request *request = answer->request;
    uint64_t rows = request->form == FORM_CSV ? omitted_from(answer->result, NULL) : 0;
    return !rows || request->limit_given ||
           answer_warn(answer, "the table lacks %s more row%s; --limit 0 gives them all",
                       readable_count(rows).text, plural(rows));
}

static bool build_from_file(struct answer *answer)
{
    const struct view *view = answer->request->view;
    struct opened_input *input = answer->input;
    struct interpreter *interpreter = &input->snapshot.interpreter;
    unsigned given = view->needs & input->holds;
    answer->file = &input->file;
    answer->snapshot = given & (HOLDS_HEAP | HOLDS_STACKS) ? &input->snapshot : NULL;
    answer->recording = given & HOLDS_EVENTS ? &input->recording : NULL;
    if (!answer->request->hides_text)
        input_show_data(input);
    else if (!answer_hide_data(answer))
        return false;
    if (answer->snapshot) {
        interpreter_choose_application(interpreter, &answer->request->app);
        if (answer->request->app.count && !interpreter_find_owners(interpreter, answer->error))
            return false;
    }
    bool built = answer_require(answer, view->needs) && build_or_recall(answer) &&
                 answer_add_warnings(answer) && warn_of_omitted_rows(answer);
    /* A file that changed explains any other failure. */
    if (answer_check(answer) && built)
        return true;
    release_late_rows(&answer);
    return false;
}

static bool open_and_build(struct answer *answer)
{
    const struct request *request = answer->request;
    if (answer->input->file.format)
        return build_from_file(answer);
    answer->input->file.saves_meanwhile = true;
    if (!input_open(answer->input, request->file, request->view->needs,
                    &(struct open_options){request->read, !request->no_cache}, answer->work,
                    answer->error))
        return false;
    progress_begin(&answer->work->progress, "working out the answer", 0);
    bool built = build_from_file(answer);
    snapshot_finish_saving(&answer->input->snapshot, answer->work);
    return built;
}

static bool build_from_process(struct question *question)
{
    struct answer *answer = &question->answer;
    struct taken_input *taken = &question->taken;
    size_t chosen = 0;
    if ((!request_watches(&question->request) &&
         !check_no_series_options(&question->request, answer->error)) ||
        !take_input(answer, taken) || !choose_heap(answer, taken, open_and_build, &chosen))
        return false;
    turn_to_heap(taken, chosen, &question->request, answer);
    return open_and_build(answer) && check_gate_saw_all(answer, taken);
}

bool ask(struct question *question, struct opened_input *input, struct work *work,
         struct error *error)
{
    struct request *request = &question->request;
    struct answer *answer = &question->answer;
    *answer =
        (struct answer){request, input, work, .error = error, .memory_failures = memory_failures()};
    answer->store = question->is_written ? &question->store : NULL;
    if (!check_operands(request, error) || !check_options(request, error))
        return false;
    settle_limit(request);
    if (request->output && !check_replaceable(answer, request->output))
        return false;
    if (!(answer->result = json_object()))
        return fail_memory(error);
    if (view_reads_file(request->view))
        return !input->file.format && view_dumps_process(request->view) &&
                       names_process(request->file)
                   ? build_from_process(question)
                   : check_no_process_options(request, error) && open_and_build(answer);
    return request->view->build(answer) && answer_add_warnings(answer);
}

static bool write_result(const struct answer *answer, FILE *out)
{
    const struct request *request = answer->request;
    const struct view *view = request->view;
    if (request->form == FORM_CSV)
        return view->write_csv ? view->write_csv(out, answer->result)
                               : table_write_csv(out, view->table, answer->result);
    if (request->form == FORM_JSON)
        return write_json(out, answer->result,
                          (answer->follows_lines ? 0 : JSON_INDENT(2)) |
                              (view->has_exact_reals ? 0 : JSON_REAL_PRECISION(6)));
    struct page page = page_open(out);
    const json_t *taken = json_object_get(answer->result, "snapshot");
    /* What a command writes to standard output in place of a file must stay whole. */
    if (taken && (!(view->does & DOES_WRITE) || json_object_get(answer->result, "file")))
        print_taken(&page, answer, taken);
    print_heaps(&page, answer->result);
    view->print(&page, answer);
    return !page.failed;
}

bool write_answer(struct question *question, FILE *out)
{
    SCOPED(release_late_rows) struct answer *answer = &question->answer;
    if (request_streams(&question->request))
        return question->request.view->stream(answer, out, question->request.form == FORM_JSON);
    bool written = write_result(answer, out);
    return !(answer->late && answer->late->failed) &&
           (written || ferror(out) || fail_memory(answer->error)) &&
           check_memory_held(answer->memory_failures, answer->error);
}
