#include "mcp/tools.h"

#include "base/confinement.h"

#include <ctype.h>
#include <string.h>

/* More rows than this would not fit in a reply. */
#define MOST_ROWS 1000

/* Of the options that commands share, only these are offered. Others write files or run programs.
 */
#define SHARED_OPTIONS "limit|references|dump|heap|mapping|symbols|app"
#define PROCESS_OPTIONS "method|no-workers|every|count|warm-up"

static bool lists_processes(const struct view *view)
{
    return strcmp(view->name, "ps") == 0;
}

static bool is_offered(const struct permissions *allowed, const struct view *view)
{
    if (view == &FIND_VIEW)
        return allowed->strings;
    return view_only_reads(view) || view == &DIFF_VIEW ||
           (allowed->attach && lists_processes(view));
}

const struct view *tool_named(const struct permissions *allowed, const char *name)
{
    const struct view *view = view_named(VIEWS, name);
    /* `find` says for itself why it cannot search. */
    return view && (is_offered(allowed, view) || view == &FIND_VIEW) ? view : NULL;
}

static bool is_among(const char *name, const char *names)
{
    return names && parse_choice(name, names, &(unsigned){0});
}

const struct option_spec *offered_option(const struct permissions *allowed, const struct view *view,
                                         const char *name)
{
    const struct option_spec *option = option_named(view, name, strlen(name));
    if (option && option->is_shared)
        return is_among(name, SHARED_OPTIONS) ||
                       (allowed->attach && is_among(name, PROCESS_OPTIONS))
                   ? option
                   : NULL;
    return option && !is_among("output", option->with) ? option : NULL;
}

struct argument_key argument_key_of(const struct view *view)
{
    struct argument_key key = {0};
    const char *word = view->argument ? view->argument + (*view->argument == '[') : "";
    for (size_t i = 0; isalpha((unsigned char)word[i]) && i + 1 < sizeof key.text; i++)
        key.text[i] = (char)tolower((unsigned char)word[i]);
    return key;
}

static bool is_limit(const struct option_spec *option)
{
    return strcmp(option->name, "limit") == 0;
}

static json_t *choices_of(const char *words)
{
    json_t *choices = json_array();
    for (size_t length = 0; *words; words += length + (words[length] == '|')) {
        length = strcspn(words, "|");
        json_array_append_new(choices, json_stringn(words, length));
    }
    return choices;
}

static json_t *schema_of_option(const struct option_spec *option)
{
    if (is_limit(option))
        return json_pack("{ss si si ss}", "type", "integer", "minimum", 1, "maximum", MOST_ROWS,
                         "description", "how many rows to give");
    if (option->type == OPTION_FLAG)
        return json_pack("{ss ss}", "type", "boolean", "description", option->help);
    if (option->type == OPTION_CHOICE)
        return json_pack("{ss so ss}", "type", "string", "enum", choices_of(option->value),
                         "description", option->help);
    if (option->type == OPTION_NUMBER)
        return json_pack("{ss sI so* ss}", "type", "integer", "minimum", (json_int_t)option->least,
                         "maximum",
                         option->most < UINT32_MAX ? json_integer((json_int_t)option->most) : NULL,
                         "description", option->help);
    return json_pack("{ss ss++}", "type", "string", "description", option->value, ": ",
                     option->help);
}

static json_t *schema_of_text(const char *description, bool is_list)
{
    return is_list ? json_pack("{ss s{ss} ss}", "type", "array", "items", "type", "string",
                               "description", description)
                   : json_pack("{ss ss}", "type", "string", "description", description);
}

static void add_parameter(json_t *schema, const char *key, json_t *type, bool is_required)
{
    json_object_set_new(json_object_get(schema, "properties"), key, type);
    if (is_required)
        json_array_append_new(json_object_get(schema, "required"), json_string(key));
}

static json_t *schema_of(const struct permissions *allowed, const struct view *view)
{
    json_t *schema = json_pack("{ss s{} s[] sb}", "type", "object", "properties", "required",
                               "additionalProperties", false);
    bool takes_process = allowed->attach && view_dumps_process(view);
    if (view_reads_file(view))
        add_parameter(
            schema, "file",
            schema_of_text(takes_process ? "the file's path, or a process id" : "the file's path",
                           false),
            true);
    if (view->operands == SEVERAL_FILES)
        add_parameter(schema, "earlier", schema_of_text("earlier dumps, oldest first", true),
                      !takes_process);
    if (view->argument)
        add_parameter(schema, argument_key_of(view).text,
                      schema_of_text(view->argument, ends_with(view->argument, "...")),
                      *view->argument != '[');
    struct option_list options = options_of(view);
    for (const struct option_spec **option = options.at; *option; option++)
        if (offered_option(allowed, view, (*option)->name))
            add_parameter(schema, (*option)->name, schema_of_option(*option),
                          (*option)->is_required);
    return schema;
}

static json_t *describe_tool(const struct permissions *allowed, const struct view *view)
{
    SCOPED_TEXT struct text about = {0};
    text_printf(&about, "%c%s. %s", toupper((unsigned char)*view->summary), view->summary + 1,
                view->description);
    /* Only the examples say what an argument may be. */
    for (const char *const *pair = view->examples; view->argument && *pair; pair += 2)
        text_printf(&about, "\n`%s %s`: %s", view->name, pair[0], pair[1]);
    bool may_attach = allowed->attach && view_dumps_process(view);
    return json_pack("{ss ss so s{sb sb sb}}", "name", view->name, "description",
                     text_string(&about), "inputSchema", schema_of(allowed, view), "annotations",
                     "readOnlyHint", !may_attach, "destructiveHint", false, "openWorldHint", false);
}

json_t *describe_tools(const struct permissions *allowed)
{
    uint64_t failures = memory_failures();
    json_auto_t *tools = json_array();
    for (const struct view *const *view = VIEWS; *view; view++)
        if (is_offered(allowed, *view))
            json_array_append_new(tools, describe_tool(allowed, *view));
    return failures == memory_failures() ? json_incref(tools) : NULL;
}

void call_free(struct call *call)
{
    question_free(&call->question);
    json_decref(call->texts);
    json_decref(call->paths);
}

/* As it would be on the command line. */
static bool read_text(struct call *call, const char *key, const json_t *value, const char **text,
                      struct error *error)
{
    if (json_is_integer(value)) {
        value = json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
        if (json_array_append_new(call->texts, (json_t *)value) != 0)
            return fail_memory(error);
    }
    *text =
        json_is_boolean(value) ? json_is_true(value) ? "true" : "false" : json_string_value(value);
    return *text || fail_usage(error, "'%.80s' must be a string, a whole number or a boolean", key);
}

static bool note_path(struct call *call, const struct permissions *allowed, const char *path,
                      struct error *error)
{
    if (strcmp(path, "-") == 0 || !is_within_confines(path))
        return fail_usage(error,
                          "%.300s is outside the folders that this server may read, such as %s; "
                          "the user can name more when starting holdfast mcp",
                          path, allowed->folders[0]);
    return json_array_append_new(call->paths, json_string(path)) == 0 || fail_memory(error);
}

static bool set_file(struct call *call, const struct permissions *allowed, const char *file,
                     struct error *error)
{
    struct request *request = &call->question.request;
    request->file = file;
    if (!view_dumps_process(request->view) || !names_process(file))
        return note_path(call, allowed, file, error);
    call->is_live = true;
    return allowed->attach ||
           fail_usage(error, "%s is a process id, and the server was started without --attach",
                      file);
}

static bool add_earlier(struct call *call, const struct permissions *allowed, const char *file,
                        struct error *error)
{
    struct request *request = &call->question.request;
    if (request->earlier_count == COUNT_OF(call->earlier) || names_process(file))
        return fail_usage(error, "'earlier' takes up to %d files", MOST_ARGUMENTS);
    call->earlier[request->earlier_count++] = (char *)file;
    return note_path(call, allowed, file, error);
}

static bool set_option(struct call *call, const struct permissions *allowed, const char *key,
                       const char *text, struct error *error)
{
    struct request *request = &call->question.request;
    const struct option_spec *option = offered_option(allowed, request->view, key);
    if (!option)
        return fail_usage(error, "%s has no parameter '%.80s'", request->view->name, key);
    if (option->type == OPTION_FLAG && strcmp(text, "false") == 0)
        return true;
    return (option->type != OPTION_PATH || note_path(call, allowed, text, error)) &&
           request_set(request, option, text, error) &&
           (!is_limit(option) || (request->limit && request->limit <= MOST_ROWS) ||
            fail_usage(error, "'limit' is from 1 to %d", MOST_ROWS));
}

static bool set_parameter(struct call *call, const struct permissions *allowed, const char *key,
                          const json_t *value, struct error *error)
{
    struct request *request = &call->question.request;
    const struct view *view = request->view;
    bool is_earlier = view->operands == SEVERAL_FILES && strcmp(key, "earlier") == 0;
    bool is_argument = view->argument && strcmp(key, argument_key_of(view).text) == 0;
    bool is_list = json_is_array(value) && (is_earlier || is_argument);
    bool done = true;
    for (size_t i = 0; done && i < (is_list ? json_array_size(value) : 1); i++) {
        const char *text = NULL;
        done = read_text(call, key, is_list ? json_array_get(value, i) : value, &text, error) &&
               (is_earlier                 ? add_earlier(call, allowed, text, error)
                : is_argument              ? request_add_argument(request, text, error)
                : strcmp(key, "file") == 0 ? set_file(call, allowed, text, error)
                                           : set_option(call, allowed, key, text, error));
    }
    return done;
}

bool call_read(struct call *call, const struct permissions *allowed, const struct view *view,
               json_t *arguments, struct error *error)
{
    struct request *request = &call->question.request;
    *call = (struct call){question_new(NULL), .texts = json_array(), .paths = json_array(),
                          .is_live = lists_processes(view)};
    request->earlier_files = call->earlier;
    request->hides_text = !allowed->strings;
    if (!request_begin(request, view, error))
        return false;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (arguments, key, value)
        if (!json_is_null(value) && !set_parameter(call, allowed, key, value, error))
            return false;
    if (request_streams(request))
        return fail_usage(error, "that answer is a stream with no bound; run it in a terminal");
    return !(call->is_live && request->earlier_count) ||
           fail_usage(error, "'earlier' goes with a file, not a process id");
}
