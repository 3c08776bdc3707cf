#include "views/view.h"

#include "base/quantity.h"
#include "base/unicode.h"
#include "heap/redaction.h"
#include "snapshot/opened_input.h"

#include <string.h>

/* A row costs about a kilobyte while it is in memory. These count the rows within rows too. */
#define STORED_AT_ONCE 512
#define MOST_HELD_ROWS 2000000

bool answer_merge(struct answer *answer, json_t *object, json_t *members)
{
    return json_object_update_new(object, members) == 0 || fail_memory(answer->error);
}

bool answer_set(struct answer *answer, json_t *object, const char *key, json_t *value)
{
    return json_object_set_new(object, key, value) == 0 || fail_memory(answer->error);
}

static bool check_wanted(const struct answer *answer)
{
    const atomic_bool *cancelled = answer->request->cancelled;
    return !cancelled || !*cancelled ||
           fail_as(answer->error, ERROR_CANCELLED, "the question was cancelled");
}

bool answer_check(const struct answer *answer)
{
    return input_check(answer->input, answer->error) &&
           check_memory_held(answer->memory_failures, answer->error) && check_wanted(answer);
}

bool answer_require(const struct answer *answer, enum view_needs contents)
{
    return input_check_holds(answer->input, contents, answer->error);
}

bool answer_hide_data(struct answer *answer)
{
    return input_hide_data(answer->input, answer->error);
}

static bool check_rows(const struct answer *answer)
{
    return answer->store || answer->row_count <= MOST_HELD_ROWS ||
           fail(answer->error,
                "the answer has more than %s rows; ask for fewer, or ask the command line",
                readable_count(MOST_HELD_ROWS).text);
}

bool answer_add_row(struct answer *answer, json_t *list, json_t *row)
{
    answer->row_count++;
    return json_array_append_new(list, row) == 0 ? check_rows(answer) && check_wanted(answer)
                                                 : fail_memory(answer->error);
}

json_t *answer_new_list(struct answer *answer, json_t *object, const char *key)
{
    json_t *list = json_array();
    return answer_set(answer, object, key, list) ? list : NULL;
}

json_t *answer_new_row(struct answer *answer, json_t *list)
{
    json_t *row = json_object();
    return answer_add_row(answer, list, row) ? row : NULL;
}

struct long_list answer_long_list(struct answer *answer, json_t *object, const char *key)
{
    return (struct long_list){answer_new_list(answer, object, key), .first_held = 1,
                              .stored_at = answer->row_count};
}

bool long_list_add(struct answer *answer, struct long_list *list, json_t *row)
{
    if (answer->store && answer->row_count - list->stored_at >= STORED_AT_ONCE &&
        json_array_size(list->rows) > list->first_held) {
        if (!row_store_take(answer->store, list->rows, list->first_held++, answer->error)) {
            json_decref(row);
            return false;
        }
        list->stored_at = answer->row_count;
    }
    list->count++;
    return answer_add_row(answer, list->rows, row);
}

json_t *long_list_new_row(struct answer *answer, struct long_list *list)
{
    json_t *row = json_object();
    return long_list_add(answer, list, row) ? row : NULL;
}

bool answer_set_text(struct answer *answer, json_t *object, const char *key,
                     const struct text *text)
{
    return text_check(text, answer->error) &&
           (!text->chars.count || answer_set(answer, object, key, json_string(text_string(text))));
}

bool answer_omit(struct answer *answer, json_t *holder, const char *list, uint64_t rows)
{
    return !rows || answer_set(answer, holder, omission_key(list).text,
                               json_pack("{sI}", "rows", (json_int_t)rows));
}

json_t *json_of_bytes(const char *bytes, const char *suffix)
{
    SCOPED_TEXT struct text text = {0};
    text_add_modified_utf8(&text, (const uint8_t *)bytes, strlen(bytes));
    text_add(&text, suffix);
    return text.failed ? NULL : json_string(text_string(&text));
}

static json_t *list_of_warnings(struct answer *answer)
{
    json_t *warnings = json_object_get(answer->result, "warnings");
    return warnings ? warnings : answer_new_list(answer, answer->result, "warnings");
}

bool answer_warn(struct answer *answer, const char *format, ...)
{
    SCOPED_TEXT struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    json_t *warnings = list_of_warnings(answer);
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (strcmp(json_string_value(json_array_get(warnings, i)), text_string(&text)) == 0)
            return true;
    return warnings && text_check(&text, answer->error) &&
           answer_add_row(answer, warnings, json_of_bytes(text_string(&text), ""));
}

static bool warn_of_recording(struct answer *answer)
{
    const struct recording *outline = &answer->recording->outline;
    const char *trouble = answer->file->source.trouble;
    return outline->cut
               ? answer_warn(answer, RECORDING_IS_CUT, outline->whole_to, outline->status.length)
               : !*trouble ||
                     answer_warn(answer, "not all of the archive could be read: %s", trouble);
}

bool answer_add_warnings(struct answer *answer)
{
    const struct view *view = answer->request->view;
    json_t *warnings = list_of_warnings(answer);
    if (!warnings || !answer->snapshot)
        return warnings && (!answer->recording || warn_of_recording(answer));
    const struct heap *heap = &answer->snapshot->heap;
    for (size_t i = 0; i < heap->warnings.count; i++)
        if (!answer_add_row(answer, warnings, json_string(heap_name(heap, heap->warnings.at[i]))))
            return false;
    const struct language *language = answer->snapshot->interpreter.language;
    if (view->reads_values &&
        language->redaction->was_applied(&answer->snapshot->interpreter.inspector) &&
        !answer_add_row(answer, warnings,
                        json_string("this dump is redacted, so its strings and most of its numbers "
                                    "are not the program's")))
        return false;
    const char *caveat = language->caveat ? language->caveat(heap) : NULL;
    return !caveat || answer_add_row(answer, warnings, json_string(caveat));
}

size_t print_rank(struct page *page, size_t rank)
{
    page_newline(page);
    page_printf(page, STYLE_STRONG, "%-2zu ", rank);
    page_indent(page, page->column);
    return page->column;
}

void print_omitted(struct page *page, const json_t *result)
{
    uint64_t omitted = omitted_from(result, NULL);
    if (!omitted)
        return;
    page_newline(page);
    page_printf(page, STYLE_FAINT, "(%s more; raise --limit to see them)",
                readable_count(omitted).text);
    page_newline(page);
}

void print_next(struct page *page, const struct answer *answer, const char *command,
                const char *argument)
{
    const struct request *request = answer->request;
    if (answer->next_words) {
        json_array_append_new(answer->next_words, json_string(command));
        json_array_append_new(answer->next_words, json_string(argument));
    }
    char dump[32];
    snprintf(dump, sizeof dump, "--dump=%u", request->read.dump);
    static const char *const SPACES[] = {NULL, "--heap=zygote", "--heap=image", "--heap=all"};
    bool lasts =
        source_is_file(&answer->file->source) && strcmp(request->file, "-") != 0 &&
        !json_is_false(json_object_get(json_object_get(answer->result, "snapshot"), "kept"));
    const char *words[10 + 2 * COUNT_OF(request->app.lists)] = {command,
                                                                lasts ? request->file : "FILE"};
    size_t count = 2;
    if (argument)
        words[count++] = argument;
    if (request->read.dump)
        words[count++] = dump;
    if (request->read.all_references)
        words[count++] = "--references=all";
    if (request->read.space)
        words[count++] = SPACES[request->read.space];
    if (request->read.mapping) {
        words[count++] = "--mapping";
        words[count++] = request->read.mapping;
    }
    /* Of the commands that are suggested, only these take it. */
    bool heeds_app = strcmp(command, "leaks") == 0 || strcmp(command, "why") == 0;
    for (size_t i = 0; heeds_app && i < request->app.count; i++) {
        words[count++] = "--app";
        words[count++] = request->app.lists[i];
    }
    page_newline(page);
    page_command(page, "Next: ", words);
}
