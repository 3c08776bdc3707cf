#include "mcp/replies.h"

#include "base/confinement.h"
#include "base/json_memory.h"
#include "web/sections.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MOST_ANSWER_BYTES (24 * KIB)
#define MOST_REMEMBERED 256

/* The parameters that say which heap is meant, and so go into the next call too. */
static const char *const OF_THE_HEAP[] = {"file", "references", "dump",
                                          "heap", "mapping",    "symbols"};

static json_t *reply_of(json_t *content, bool is_error)
{
    char *text = json_dumps(content, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_t *reply = json_pack("{s[{ss ss}] sO sb}", "content", "type", "text", "text", text,
                              "structuredContent", content, "isError", is_error);
    free_json_text(text);
    return reply;
}

json_t *reply_of_error(const struct error *error)
{
    json_auto_t *content = json_of_error(error);
    return reply_of(content, true);
}

/* Differs between files, and between versions of one. A path may go on into an archive. */
static json_t *version_of(const char *path, bool of_folder)
{
    char part[PATH_MAX];
    struct stat status = {0};
    snprintf(part, sizeof part, "%s", path);
    for (char *slash; stat(part, &status) != 0 && (slash = strrchr(part, '/'));)
        *slash = '\0';
    if (of_folder && stat(dirname(part), &status) != 0)
        return json_null();
    return json_pack("[IIIII]", (json_int_t)status.st_dev, (json_int_t)status.st_ino,
                     (json_int_t)status.st_size, (json_int_t)status.st_ctim.tv_sec,
                     (json_int_t)status.st_ctim.tv_nsec);
}

/* A file's folder counts too, since a companion may have come or gone. */
static json_t *state_of(const json_t *paths)
{
    json_t *state = json_object();
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        json_object_set_new(state, path,
                            json_pack("[oo]", version_of(path, false), version_of(path, true)));
    }
    return state;
}

static json_t *heap_meant_by(const json_t *arguments)
{
    json_t *meant = json_object();
    for (size_t i = 0; i < COUNT_OF(OF_THE_HEAP); i++)
        if (json_object_get(arguments, OF_THE_HEAP[i]))
            json_object_set(meant, OF_THE_HEAP[i], json_object_get(arguments, OF_THE_HEAP[i]));
    return meant;
}

static void close_input(struct replier *replier)
{
    input_close(&replier->input);
    replier->input = (struct opened_input){0};
    json_decref(replier->opened);
    replier->opened = NULL;
}

/* An open file keeps the paths that it was opened by, so the request takes ones that last. */
static void choose_input(struct replier *replier, struct call *call, const json_t *arguments,
                         json_t *state)
{
    struct request *request = &call->question.request;
    json_auto_t *wanted = json_pack("{so sO si}", "heap", heap_meant_by(arguments), "state", state,
                                    "needs", request->view->needs);
    if (!json_equal(wanted, replier->opened)) {
        close_input(replier);
        replier->opened = json_incref(wanted);
    }
    const json_t *heap = json_object_get(replier->opened, "heap");
    const char **paths[] = {&request->file, &request->read.mapping, &request->read.symbols};
    const char *const keys[] = {"file", "mapping", "symbols"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (*paths[i] && json_is_string(json_object_get(heap, keys[i])))
            *paths[i] = string_at(heap, keys[i]);
}

/* What the command's text ends with, as a call. NULL if it suggests nothing. */
static json_t *next_call_of(struct question *question, const struct permissions *allowed,
                            const json_t *arguments)
{
    json_auto_t *words = json_array();
    char *unwanted = NULL;
    size_t size = 0;
    FILE *nowhere = open_memstream(&unwanted, &size);
    if (!nowhere)
        return NULL;
    struct page page = page_open(nowhere);
    question->answer.next_words = words;
    question->request.view->print(&page, &question->answer);
    question->answer.next_words = NULL;
    fclose(nowhere);
    free(unwanted);

    const char *name = json_string_value(json_array_get(words, 0));
    const char *word = json_string_value(json_array_get(words, 1));
    const struct view *view = name ? tool_named(allowed, name) : NULL;
    if (!view)
        return NULL;
    json_t *next = heap_meant_by(arguments);
    if (word && starts_with(word, "--")) {
        size_t length = strcspn(word + 2, "=");
        const char *value = word + 2 + length;
        json_object_setn_new(next, word + 2, length, *value ? json_string(value + 1) : json_true());
    } else if (word) {
        json_object_set_new(next, argument_key_of(view).text, json_string(word));
    }
    if (json_object_get(arguments, "app") && offered_option(allowed, view, "app"))
        json_object_set(next, "app", json_object_get(arguments, "app"));
    return json_pack("{ss so}", "name", name, "arguments", next);
}

/* NOLINTNEXTLINE(misc-no-recursion): results are at most a few hundred deep. */
static bool has_omissions(json_t *value)
{
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach (value, key, member)
        if ((starts_with(key, "omitted") && number_at(member, "rows")) ||
            (starts_with(key, "more_") && json_is_true(member)) || has_omissions(member))
            return true;
    for (size_t i = 0; i < json_array_size(value); i++)
        if (has_omissions(json_array_get(value, i)))
            return true;
    return false;
}

static void add_note(json_t *notes, bool applies, const char *note)
{
    if (applies)
        json_array_append_new(notes, json_string(note));
}

static json_t *notes_on(const struct call *call)
{
    const struct answer *answer = &call->question.answer;
    json_t *notes = json_array();
    add_note(notes, json_object_get(answer->result, "shortened"),
             "The answer was too long, so lists and long texts were cut. A lower limit or depth "
             "keeps each row whole.");
    add_note(notes, has_omissions(answer->result),
             "Rows were left out where an `omitted` or `more_` key says so. Use `limit` or `from` "
             "where the tool has them, or ask about one object.");
    add_note(notes, answer->request->hides_text,
             "The program's strings, numbers and keys are hidden, and * stands for a name that may "
             "be data. The user can allow them with holdfast mcp --strings.");
    add_note(notes, call->is_live && answer->request->file,
             "Each call on a process takes a new snapshot, so these ids hold for no other call.");
    add_note(notes, *answer->verdict.message, "The limit in `fail-over` was passed.");
    return notes;
}

static json_t *answer_call(struct replier *replier, struct call *call, const json_t *arguments,
                           struct error *error)
{
    struct question *question = &call->question;
    const struct request *request = &question->request;
    *replier->work = (struct work){.threads = request->threads};
    /* A process's snapshot is in a temporary folder. The call's own paths have been checked. */
    confine_inputs(call->is_live ? NULL : replier->allowed->folders);
    bool answered = ask(question, &replier->input, replier->work, error);
    confine_inputs(replier->allowed->folders);
    if (!answered)
        return NULL;
    json_t *result = question->answer.result;
    json_auto_t *next = call->is_live ? NULL : next_call_of(question, replier->allowed, arguments);
    /* A query names its own keys, so there it is the tables and functions that withhold data. */
    if (request->hides_text && request->view != &SQL_VIEW)
        keep_public_keys(result, request->view->name);
    if (!fit_result(result, MOST_ANSWER_BYTES, error))
        return NULL;
    if (json_dumpb(result, NULL, 0, JSON_COMPACT) > 2 * MOST_ANSWER_BYTES) {
        error_set(error, ERROR_USAGE, "the answer is too long, and cannot be cut; ask for less");
        return NULL;
    }
    json_auto_t *content = json_pack("{ss* sO so sO*}", "file", request->file, "answer", result,
                                     "notes", notes_on(call), "next", next);
    return check_memory_held(question->answer.memory_failures, error) ? json_incref(content) : NULL;
}

/* Ids from the file that was there before would name other objects. */
static json_t *with_any_change_noted(struct replier *replier, const char *file, json_t *content)
{
    json_auto_t *version = version_of(file, false);
    const json_t *before = json_object_get(replier->versions, file);
    json_t *noted = json_deep_copy(content);
    add_note(json_object_get(noted, "notes"), before && !json_equal(before, version),
             "This file has changed since the last call. Ids from earlier replies do not hold.");
    json_object_set(replier->versions, file, version);
    return noted;
}

static json_t *recall_or_answer(struct replier *replier, struct call *call, json_t *arguments,
                                struct error *error)
{
    const struct request *request = &call->question.request;
    json_auto_t *state = state_of(call->paths);
    json_auto_t *asked = json_pack("[sOO]", request->view->name, arguments, state);
    char *key = json_dumps(asked, JSON_COMPACT | JSON_SORT_KEYS);
    json_auto_t *content = json_incref(json_object_get(replier->replies, key));
    if (!content && key) {
        choose_input(replier, call, arguments, state);
        content = answer_call(replier, call, arguments, error);
        if (json_object_size(replier->replies) == MOST_REMEMBERED)
            json_object_clear(replier->replies);
        if (content && !call->is_live)
            json_object_set(replier->replies, key, content);
    }
    free_json_text(key);
    return content && !call->is_live ? with_any_change_noted(replier, request->file, content)
                                     : json_incref(content);
}

json_t *reply_to_call(struct replier *replier, const json_t *parameters)
{
    const struct view *view = tool_named(replier->allowed, string_at(parameters, "name"));
    json_auto_t *arguments = json_object();
    json_object_update(arguments, json_object_get(parameters, "arguments"));
    replier->replies = replier->replies ? replier->replies : json_object();
    replier->versions = replier->versions ? replier->versions : json_object();
    struct error error = {ERROR_MEMORY, OUT_OF_MEMORY};
    SCOPED(call_free) struct call call = {0};
    if (!call_read(&call, replier->allowed, view, arguments, &error))
        return reply_of_error(&error);
    json_auto_t *content = recall_or_answer(replier, &call, arguments, &error);
    /* After any other failure, the file may be half open. */
    bool is_sound = content || (error.code == ERROR_NOT_FOUND && call.question.answer.file);
    if (call.is_live || !is_sound || !json_is_string(json_object_get(arguments, "file")))
        close_input(replier);
    return content ? reply_of(content, false) : reply_of_error(&error);
}
