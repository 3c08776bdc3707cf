#include "views/dump/watching.h"

#include "languages/runtime_rules.h"

#include <string.h>

static bool add_field(struct answer *answer, json_t *fields, const struct term *term)
{
    const struct snapshot *snapshot = answer->snapshot;
    if (!term || term->type == NONE || term->is_data || !term->name ||
        (term->link != LINK_FIELD && term->link != LINK_STATIC) ||
        !snapshot->interpreter.language->runtime->can_watch(&snapshot->heap, term->type))
        return true;
    return answer_add_row(
        answer, fields,
        json_sprintf("%s.%s", heap_type_name(&snapshot->heap, term->type), term->name));
}

/* The field's own collection is added to by methods that a watch knows. Anything else, such as a
 * library's registry, may grow by any call. */
static bool needs_reads(const struct snapshot *snapshot, const struct term *term)
{
    return term && term->node != NONE &&
           role_of_node(&snapshot->interpreter, term->node) != ROLE_COLLECTION;
}

bool describe_watch(struct answer *answer, json_t *row, const struct suspect *suspect)
{
    const struct snapshot *snapshot = answer->snapshot;
    /* Names that a mapping has restored are not those of the running program. */
    if (!snapshot->interpreter.language->runtime || answer->request->read.mapping)
        return true;
    json_auto_t *fields = json_array();
    const struct term *own = holder_last_own(&largest_part(suspect)->holder);
    bool reads = !suspect->references.count && needs_reads(snapshot, own);
    if (!fields)
        return fail_memory(answer->error);
    if (!suspect->references.count && !add_field(answer, fields, own))
        return false;
    for (size_t i = 0; i < suspect->references.count; i++) {
        reads |= needs_reads(snapshot, &suspect->references.at[i]);
        if (!add_field(answer, fields, &suspect->references.at[i]))
            return false;
    }
    return !json_array_size(fields) ||
           answer_set(answer, row, "watch", json_pack("{sO sb}", "fields", fields, "reads", reads));
}

void print_watch(struct page *page, const struct answer *answer, const json_t *row)
{
    const json_t *watch = json_object_get(row, "watch");
    const json_t *fields = json_object_get(watch, "fields");
    SCOPED_TEXT struct text list = {0};
    if (!watch)
        return;
    for (size_t i = 0; i < json_array_size(fields); i++)
        text_printf(&list, "%s%s", i ? "," : "", json_string_value(json_array_get(fields, i)));
    page->failed |= list.failed;
    char pid[24] = "PID";
    uint64_t taken = number_at(json_object_get(answer->result, "snapshot"), "pid");
    if (taken)
        snprintf(pid, sizeof pid, "%d", (int)taken);
    bool reads = json_is_true(json_object_get(watch, "reads"));
    page_newline(page);
    page_command(page, "Who adds to it: ",
                 (const char *[]){"record", "--watch", text_string(&list), "-p", pid, "--for",
                                  "30s", "-o", "adds.hfr", reads ? "--reads" : NULL, NULL});
}
