#include "views/recording/refs/parts.h"

#include "views/stacks.h"

#include <inttypes.h>

struct historian {
    struct answer *answer;
    struct opened_recording *opened;
    json_t *objects;
    struct map rows; /* by object; past the limit, only to count them */
};

static void historian_free(struct historian *historian)
{
    map_free(&historian->rows);
}

static bool add_line(void *context, const struct ledger_line *line, struct error *error)
{
    struct historian *historian = context;
    struct answer *answer = historian->answer;
    const struct request *request = answer->request;
    if (!line->object ||
        (!refs_options(request)->all && line->object != refs_options(request)->object))
        return true;
    uint32_t row = map_get(&historian->rows, line->object);
    if (row == NONE &&
        !map_put(&historian->rows, line->object, row = (uint32_t)historian->rows.count, error))
        return false;
    if (request->limit_given && row >= request->limit)
        return true;
    json_t *object = json_array_get(historian->objects, row);
    if (!object && (!(object = answer_new_row(answer, historian->objects)) ||
                    !describe_ledger_object(answer, historian->opened, object, "id", line->object,
                                            line->class_name) ||
                    !answer_new_list(answer, object, "history")))
        return false;
    return describe_line(answer, historian->opened,
                         answer_new_row(answer, json_object_get(object, "history")), line) &&
           answer_set(answer, object, "count", json_integer(line->count));
}

bool add_histories(struct answer *answer, struct opened_recording *opened, struct ledger *ledger)
{
    SCOPED(historian_free)
    struct historian historian = {answer, opened,
                                  .objects = answer_new_list(answer, answer->result, "objects")};
    ledger->listener = add_line;
    ledger->context = &historian;
    bool read =
        historian.objects && recorded_visit(&opened->recorded, ledger_take, ledger, answer->error);
    ledger->listener = NULL;
    ledger->context = NULL;
    if (read && ledger->present && !refs_options(answer->request)->all && !historian.rows.count)
        return fail(answer->error,
                    "the ledger has no object 0x%" PRIx64 "; its ids are not a dump's, and "
                    "holdfast refs and holdfast why give them",
                    refs_options(answer->request)->object);
    return read && answer_omit(answer, answer->result, NULL,
                               historian.rows.count - json_array_size(historian.objects));
}

void print_histories(struct page *page, const struct answer *answer)
{
    const json_t *objects = json_object_get(answer->result, "objects");
    if (!json_array_size(objects)) {
        page_write(page, STYLE_PLAIN, "No reference was taken during the recording.");
        page_newline(page);
    }
    for (size_t i = 0; i < json_array_size(objects); i++) {
        const json_t *object = json_array_get(objects, i);
        const json_t *history = json_object_get(object, "history");
        if (i)
            page_newline(page);
        page_printf(page, STYLE_STRONG, "%s %s",
                    *string_at(object, "class") ? string_at(object, "class") : "object",
                    string_at(object, "id"));
        page_printf(page, STYLE_PLAIN, " ends with a count of %" PRId64,
                    change_at(object, "count"));
        page_newline(page);
        page_printf(page, STYLE_FAINT, "%11s  %-11s Count", "Seconds", "Change");
        page_newline(page);
        for (size_t j = 0; j < json_array_size(history); j++) {
            const json_t *line = json_array_get(history, j);
            print_line(page, line, false);
            if (!refs_options(answer->request)->all)
                print_stack(page, 34, json_object_get(line, "stack"), MAX_DEPTH);
            page_newline(page);
        }
    }
    print_omitted(page, answer->result);
}
