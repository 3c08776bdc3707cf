#include "web/explorer.h"

#include "web/html.h"

#include <stdlib.h>
#include <string.h>

#define USUAL_ROWS 100
#define MOST_ROWS 10000
#define MOST_SECTION_ROWS 100000

enum { OK = 200, BAD_REQUEST = 400, NOT_FOUND = 404, UNANSWERABLE = 422, FAILED = 500 };

/* One request's use of the input. It must not be moved. */
struct turn {
    struct opened_input input;
    struct work work;
    struct error error;
};

static bool turn_begin(struct turn *turn, struct explorer *explorer,
                       const struct opened_input *lender)
{
    bool borrowed = input_borrow(&turn->input, lender, &turn->error);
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

/* `limit` is 0 for the section's own. */
static bool add_section(struct text *json, const struct explorer *explorer, size_t index,
                        struct answer asker, uint64_t limit)
{
    struct request request = *asker.request;
    if (limit) {
        request.limit = limit;
        request.limit_given = true;
    }
    asker.request = &request;
    json_t *result = sources_ask(&explorer->sources, &explorer->sources.sections.at[index], &asker);
    if (result)
        add_json(json, result);
    bool added = result && text_check(json, asker.error);
    if (!added)
        text_free(json);
    return added;
}

static bool add_in_turn(struct text *json, struct explorer *explorer, size_t index,
                        struct turn *turn, uint64_t limit)
{
    const struct opened_input *lender =
        sources_input(&explorer->sources, &explorer->sources.sections.at[index]);
    struct answer asker = {explorer->answer->request, lender ? &turn->input : NULL, &turn->work,
                           .error = &turn->error};
    return (!lender || turn_begin(turn, explorer, lender)) &&
           add_section(json, explorer, index, asker, limit);
}

static bool add_kept(struct text *json, struct explorer *explorer, size_t index, struct turn *turn)
{
    struct kept_section *kept = &explorer->sections.at[index];
    pthread_mutex_lock(&kept->lock);
    bool has_it = kept->json.chars.count || add_in_turn(&kept->json, explorer, index, turn, 0);
    if (has_it)
        text_add_bytes(json, kept->json.chars.at, kept->json.chars.count);
    pthread_mutex_unlock(&kept->lock);
    return has_it;
}

void reply_with_section(struct explorer *explorer, const char *key, const char *limit,
                        struct reply *reply)
{
    size_t index = 0;
    while (index < explorer->sections.count &&
           strcmp(explorer->sources.sections.at[index].key, key) != 0)
        index++;
    if (index == explorer->sections.count) {
        reply_with_error(reply, NOT_FOUND, "this file has no such section");
        return;
    }
    char *rest = NULL;
    uint64_t rows = limit ? strtoull(limit, &rest, 10) : 0;
    if (limit && (*rest || !rows || rows > MOST_SECTION_ROWS)) {
        reply_with_error(reply, BAD_REQUEST, "a limit is from 1 to %d", MOST_SECTION_ROWS);
        return;
    }
    SCOPED(turn_end) struct turn turn = {.work.threads = explorer->answer->work->threads};
    reply->status = OK;
    if (rows ? !add_in_turn(&reply->body, explorer, index, &turn, rows)
             : !add_kept(&reply->body, explorer, index, &turn))
        reply_with_failure(&turn.error, reply);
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
    SCOPED(turn_end) struct turn turn = {.work.threads = explorer->answer->work->threads};
    SCOPED(question_free) struct question question = question_new(explorer->answer->request);
    struct request *request = &question.request;
    request->file = explorer->sources.main_file;
    request->limit = USUAL_ROWS;
    request->limit_given = true;
    request->cancelled = cancelled;
    reply->status = OK;
    if (turn_begin(&turn, explorer, explorer->sources.main) &&
        request_begin(request, view, &turn.error) &&
        request_set_parameters(request, parameters, &turn.error) &&
        check_bounded(request, &turn.error) && ask(&question, &turn.input, &turn.work, &turn.error))
        add_json(&reply->body, json_incref(question.answer.result));
    else
        reply_with_failure(&turn.error, reply);
}

bool explorer_init(struct explorer *explorer, const struct answer *answer)
{
    *explorer = (struct explorer){answer, .bookmarks.lock = PTHREAD_MUTEX_INITIALIZER};
    struct sources *sources = &explorer->sources;
    if (!sources_open(sources, answer) ||
        !array_resize(&explorer->sections, sources->sections.count, answer->error))
        return false;
    struct snapshot *snapshot = &sources->main->snapshot;
    if (sources->main->holds & HOLDS_HEAP &&
        !snapshot_index_referrers(snapshot, answer->work, answer->error))
        return false;
    for (size_t i = 0; i < sources->sections.count; i++) {
        pthread_mutex_init(&explorer->sections.at[i].lock, NULL);
        struct answer asker = *answer;
        asker.input = sources_input(sources, &sources->sections.at[i]);
        /* Waste reads the whole file, so it waits until someone looks. */
        if (strcmp(sources->sections.at[i].key, "waste") != 0 &&
            !add_section(&explorer->sections.at[i].json, explorer, i, asker, 0))
            return false;
    }
    add_html(&explorer->page, sources, NULL, true);
    return text_check(&explorer->page, answer->error);
}

void explorer_free(struct explorer *explorer)
{
    for (size_t i = 0; i < explorer->sections.count; i++)
        text_free(&explorer->sections.at[i].json);
    array_free(&explorer->sections);
    sources_close(&explorer->sources);
    text_free(&explorer->page);
    array_free(&explorer->bookmarks.list);
}
