#include "command/parsing.h"

#include "command/words.h"
#include "live/process.h"

#include <string.h>
#include <unistd.h>

static bool apply_options(given_options *given, struct command *command, struct error *error)
{
    for (size_t i = 0; i < given->count; i++) {
        const struct option_spec *option = option_for(command->view, given->at[i].option);
        given->at[i].option = option;
        if (needs_value(option) ? !given->at[i].value : !option->value && given->at[i].value)
            return fail_usage(error, "put --%s after the command", option->name);
        enum output before = command->output;
        if (view_takes(command->view, option) && !option->apply(command, given->at[i].value))
            return fail_usage(error, "'%s' will not do for --%s %s (%s)", given->at[i].value,
                              option->name, option->value, option->help);
        if (before != OUTPUT_TEXT && before != command->output)
            return fail_usage(error, "the answer cannot be both JSON and CSV");
    }
    return true;
}

static bool choose_view(char ***words, struct command *command, struct error *error)
{
    if (**words && strcmp(**words, "help") == 0) {
        command->action = ACTION_HELP;
        ++*words;
    }
    const char *first = **words;
    if (!first)
        return true;
    command->view = view_named(first, command->own_views);
    if (command->view) {
        ++*words;
        return true;
    }
    if (command->request.file)
        return fail_usage(error, "'%s' is not a command", first);
    bool names_a_file =
        strpbrk(first, "./-") || parse_pid(first, &(pid_t){0}) || access(first, F_OK) == 0;
    if (!names_a_file)
        return fail_usage(error, "'%s' is neither a command nor a file", first);
    command->view = &LEAKS_VIEW;
    return true;
}

struct command default_command(void)
{
    return (struct command){.threads = parallel_core_count(), .request.fail_over = UINT64_MAX};
}

bool parse_command(char **words, struct command *command, struct error *error)
{
    SCOPED_ARRAY given_options given = {0};
    const char *first = *words;
    if (!take_options(words, &given, error)) {
        command->view = view_named(first, command->own_views); /* for advice on its help */
        return false;
    }
    if (!choose_view(&words, command, error) || !apply_options(&given, command, error))
        return false;
    if (command->action != ACTION_RUN)
        return true;
    if (!command->view)
        return fail_usage(error, "give a command and a heap dump");

    const struct view *view = command->view;
    struct request *request = &command->request;
    for (size_t i = 0; i < given.count; i++)
        if (!view_takes(view, given.at[i].option))
            return fail_usage(error, "%s does not take --%s", view->name, given.at[i].option->name);
    request->earlier_files = words;
    for (; (view->options & (TAKES_FILES | TAKES_ANY_FILES)) && words[0] &&
           (words[1] || request->file);
         words++)
        request->earlier_count++;
    if ((view->options & TAKES_FILES) && !request->earlier_count)
        return fail_usage(error, "%s needs two or more heap dumps, oldest first", view->name);
    if (request->file && view->input != INPUT_FILE)
        return fail_usage(error, "%s is not a question about a file", view->name);
    if (view->input == INPUT_FILE && !request->file && *words)
        request->file = *words++;
    request->program = words;
    while (view->input == INPUT_PROGRAM && *words)
        words++;
    request->argument = *words && view->argument ? *words++ : NULL;
    request->as_json = command->output == OUTPUT_JSON;
    request->as_csv = command->output == OUTPUT_CSV;
    if (view->input == INPUT_FILE && !request->file)
        return fail_usage(error, "%s needs a %s", view->name,
                          view->heap_optional ? "file" : "heap dump");
    if (!request->argument && view->argument && view->argument[0] != '[')
        return fail_usage(error, "%s needs %s%s", view->name, view->argument,
                          request->file ? " after the file" : "");
    if ((view->options & TAKES_OUTPUT) && !request->output)
        return fail_usage(error, "%s needs -o and the file to write", view->name);
    if (request->settings.roots && *request->program && parse_pid(*request->program, &(pid_t){0}))
        return fail_usage(error, "write --roots=%s, with no space", *request->program);
    if (*words)
        return fail_usage(error, "unexpected argument '%s'", *words);
    if (!request->limit_given)
        request->limit =
            view->gives_all_rows && command->output != OUTPUT_TEXT ? 0 : view->default_limit;
    request->limit = request->limit ? request->limit : UINT64_MAX;
    return true;
}
