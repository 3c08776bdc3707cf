#include "web/explorer.h"

#include "web/html.h"

#include <stdlib.h>
#include <string.h>

#define MOST_ROWS 10000

enum { OK = 200, BAD_REQUEST = 400, NOT_FOUND = 404, UNANSWERABLE = 422, FAILED = 500 };

/* None of these names a file or writes one. */
static const char *const VIEW_NAMES[] = {"leaks", "summary", "classes", "top",   "holders",
                                         "why",   "show",    "threads", "waste", "sql",
                                         "refs",  "allocs",  "roots",   "trace", NULL};
static const char *const OPTION_NAMES[] = {"limit",    "from",   "depth",  "class",  "list",
                                           "by",       "sort",   "object", "follow", "thread",
                                           "function", "method", NULL};

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

/* One request's use of the snapshot. It must not be moved. */
struct turn {
    struct snapshot snapshot;
    struct work work;
    struct error error;
    struct answer answer;
};

static bool turn_begin(struct turn *turn, struct explorer *explorer, const atomic_bool *cancelled)
{
    const struct answer *served = explorer->answer;
    turn->work.threads = served->work->threads;
    turn->answer = (struct answer){served->request, &turn->snapshot, &turn->work,
                                   .error = &turn->error, .cancelled = cancelled};
    bool borrowed = snapshot_borrow(&turn->snapshot, served->snapshot, &turn->error);
    turn->snapshot.bookmarks = &explorer->bookmarks;
    return borrowed;
}

static void turn_end(struct turn *turn)
{
    snapshot_give_back(&turn->snapshot);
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
    struct error error = {0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    reply->status = status;
    add_json(&reply->body, json_of_error(&error));
}

static void reply_with_failure(struct turn *turn, struct reply *reply)
{
    bool is_ours = error_is_memory(&turn->error) || !snapshot_check(&turn->snapshot, &turn->error);
    reply_with_error(reply,
                     is_ours                   ? FAILED
                     : turn->error.wrong_usage ? BAD_REQUEST
                                               : UNANSWERABLE,
                     "%s", turn->error.message);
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
    reply->status = OK;
    pthread_mutex_lock(&section->lock);
    if (section->json.chars.count ||
        (turn_begin(&turn, explorer, NULL) && keep_section(explorer, &turn.answer, index)))
        text_add_bytes(&reply->body, section->json.chars.at, section->json.chars.count);
    else
        reply_with_error(reply, FAILED, "%s", turn.error.message);
    pthread_mutex_unlock(&section->lock);
}

/* A NUL ends each word in `text`. */
static bool add_words(struct text *text, const char *view, const struct parameter *parameters,
                      size_t count, struct error *error)
{
    const char *argument = NULL;
    text_printf(text, "%s%c--limit=100%c", view, 0, 0);
    for (const struct parameter *given = parameters; given < parameters + count; given++) {
        if (strcmp(given->name, "arg") == 0) {
            argument = given->value;
            continue;
        }
        if (!is_among(given->name, OPTION_NAMES))
            return fail_usage(error, "there is no parameter '%.80s'", given->name);
        if (strcmp(given->name, "limit") == 0 && strtoull(given->value, NULL, 10) - 1 >= MOST_ROWS)
            return fail_usage(error, "a limit is from 1 to %d", MOST_ROWS);
        text_printf(text, "--%s=%s%c", given->name, given->value, 0);
    }
    if (argument)
        text_printf(text, "--%c%s%c", 0, argument, 0);
    return text_check(text, error);
}

void reply_with_view(struct explorer *explorer, const char *name,
                     const struct parameter *parameters, size_t count, const atomic_bool *cancelled,
                     struct reply *reply)
{
    if (!is_among(name, VIEW_NAMES)) {
        reply_with_error(reply, NOT_FOUND, "the explorer has no such command");
        return;
    }
    SCOPED(turn_end) struct turn turn = {0};
    SCOPED_TEXT struct text text = {0};
    json_t *result = NULL;
    if (turn_begin(&turn, explorer, cancelled) &&
        add_words(&text, name, parameters, count, &turn.error)) {
        char *words[MOST_WORDS + 1] = {0};
        char **word = words;
        for (size_t at = 0; at < text.chars.count; at += strlen(*word++) + 1)
            *word = text.chars.at + at;
        if (view_named(name, NULL)->heap_optional ||
            snapshot_check_has_heap(&turn.snapshot, &turn.error))
            result = ask_view(&turn.answer, words);
    }
    reply->status = OK;
    result ? add_json(&reply->body, result) : reply_with_failure(&turn, reply);
}

bool explorer_init(struct explorer *explorer, const struct answer *answer)
{
    *explorer = (struct explorer){answer, .bookmarks.lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < SECTION_COUNT; i++)
        pthread_mutex_init(&explorer->sections[i].lock, NULL);
    if (!snapshot_index_referrers(answer->snapshot, answer->work, answer->error))
        return false;
    json_auto_t *summary = ask_section(answer, SECTIONS);
    json_auto_t *names = json_object();
    for (size_t i = 0; summary && i < SECTION_COUNT; i++) {
        const struct section *section = &SECTIONS[i];
        if (!(explorer->sections[i].applies = section_applies(section, answer->snapshot, summary)))
            continue;
        /* Waste reads the whole file, so it waits until someone looks. */
        if ((strcmp(section->name, "waste") != 0 && !keep_section(explorer, answer, i)) ||
            (json_object_set_new(names, section->name, json_null()) && !fail_memory(answer->error)))
            return false;
    }
    add_html(&explorer->page, answer->snapshot->source.name, names, true, true);
    return summary && text_check(&explorer->page, answer->error);
}

void explorer_free(struct explorer *explorer)
{
    for (size_t i = 0; i < SECTION_COUNT; i++)
        text_free(&explorer->sections[i].json);
    text_free(&explorer->page);
    array_free(&explorer->bookmarks.list);
}
