#include "web/explorer.h"

#include "web/html.h"

#include <string.h>

#define USUAL_ROWS 100
#define MOST_ROWS 10000

enum { OK = 200, BAD_REQUEST = 400, NOT_FOUND = 404, UNANSWERABLE = 422, FAILED = 500 };

/* One request's use of the input. It must not be moved. */
struct turn {
    struct opened_input input;
    struct work work;
    struct error error;
};

static bool turn_begin(struct turn *turn, struct explorer *explorer)
{
    const struct answer *served = explorer->answer;
    turn->work.threads = served->work->threads;
    bool borrowed = input_borrow(&turn->input, served->input, &turn->error);
    turn->input.snapshot.bookmarks = &explorer->bookmarks;
    return borrowed;
}

static void turn_end(struct turn *turn)
{
    input_give_back(&turn->input);
}

static int add_bytes(const char *bytes, size_t size, void *text)
{
    text_add_bytes(text, bytes, size);
    return 0;
}

/* Takes over the value. */
static void add_json(struct text *text, json_t *value)
{
    text->failed |= json_dump_callback(value, add_bytes, text, COMPACT_JSON) != 0;
    json_decref(value);
}

void reply_with_error(struct reply *reply, unsigned status, const char *format, ...)
{
    struct error error = {ERROR_USAGE, ""};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    reply->status = status;
    add_json(&reply->body, json_of_error(&error));
}

static void reply_with_failure(const struct error *error, struct reply *reply)
{
    static const unsigned STATUSES[] = {
        [ERROR_FAILED] = UNANSWERABLE,    [ERROR_USAGE] = BAD_REQUEST,
        [ERROR_NOT_FOUND] = UNANSWERABLE, [ERROR_IO] = FAILED,
        [ERROR_MEMORY] = FAILED,          [ERROR_CANCELLED] = UNANSWERABLE,
    };
    reply->status = STATUSES[error->code];
    add_json(&reply->body, json_of_error(error));
}

static bool keep_section(struct explorer *explorer, const struct answer *asker, size_t index)
{
    struct text *json = &explorer->sections[index].json;
    json_t *result = ask_section(asker, &SECTIONS[index]);
    if (result)
        add_json(json, result);
    bool kept = result && text_check(json, asker->error);
    if (!kept)
        text_free(json);
    return kept;
}

void reply_with_section(struct explorer *explorer, const char *name, struct reply *reply)
{
    size_t index = 0;
    while (index < SECTION_COUNT && strcmp(SECTIONS[index].name, name) != 0)
        index++;
    if (index == SECTION_COUNT || !explorer->sections[index].applies) {
        reply_with_error(reply, NOT_FOUND, "this file has no such section");
        return;
    }
    struct kept_section *section = &explorer->sections[index];
    SCOPED(turn_end) struct turn turn = {0};
    struct answer asker = {explorer->answer->request, &turn.input, &turn.work,
                           .error = &turn.error};
    reply->status = OK;
    pthread_mutex_lock(&section->lock);
    if (section->json.chars.count ||
        (turn_begin(&turn, explorer) && keep_section(explorer, &asker, index)))
        text_add_bytes(&reply->body, section->json.chars.at, section->json.chars.count);
    else
        reply_with_failure(&turn.error, reply);
    pthread_mutex_unlock(&section->lock);
}

/* A reply is held whole, so it has to be small. */
static bool check_bounded(const struct request *request, struct error *error)
{
    if (request_streams(request))
        return fail_usage(error, "only the command line gives that list");
    return (request->limit && request->limit <= MOST_ROWS) ||
           fail_usage(error, "a limit is from 1 to %d", MOST_ROWS);
}

void reply_with_view(struct explorer *explorer, const char *name,
                     const struct parameter *parameters, const atomic_bool *cancelled,
                     struct reply *reply)
{
    const struct view *view = view_named(VIEWS, name);
    if (!view || !view_only_reads(view)) {
        reply_with_error(reply, NOT_FOUND, "the explorer has no such command");
        return;
    }
    SCOPED(turn_end) struct turn turn = {0};
    SCOPED(question_free) struct question question = question_new(explorer->answer->request);
    struct request *request = &question.request;
    request->limit = USUAL_ROWS;
    request->limit_given = true;
    request->cancelled = cancelled;
    reply->status = OK;
    if (turn_begin(&turn, explorer) && request_begin(request, view, &turn.error) &&
        request_set_parameters(request, parameters, &turn.error) &&
        check_bounded(request, &turn.error) && ask(&question, &turn.input, &turn.work, &turn.error))
        add_json(&reply->body, json_incref(question.answer.result));
    else
        reply_with_failure(&turn.error, reply);
}

bool explorer_init(struct explorer *explorer, const struct answer *answer)
{
    *explorer = (struct explorer){answer, .bookmarks.lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < SECTION_COUNT; i++)
        pthread_mutex_init(&explorer->sections[i].lock, NULL);
    if (answer->snapshot &&
        !snapshot_index_referrers(answer->snapshot, answer->work, answer->error))
        return false;
    json_auto_t *summary = ask_section(answer, SECTIONS);
    json_auto_t *names = json_object();
    for (size_t i = 0; summary && i < SECTION_COUNT; i++) {
        const struct section *section = &SECTIONS[i];
        if (!(explorer->sections[i].applies = section_applies(section, answer->input, summary)))
            continue;
        /* Waste reads the whole file, so it waits until someone looks. */
        if ((strcmp(section->name, "waste") != 0 && !keep_section(explorer, answer, i)) ||
            (json_object_set_new(names, section->name, json_null()) && !fail_memory(answer->error)))
            return false;
    }
    add_html(&explorer->page, answer->file->source.name, names, true, true);
    return summary && text_check(&explorer->page, answer->error);
}

void explorer_free(struct explorer *explorer)
{
    for (size_t i = 0; i < SECTION_COUNT; i++)
        text_free(&explorer->sections[i].json);
    text_free(&explorer->page);
    array_free(&explorer->bookmarks.list);
}
