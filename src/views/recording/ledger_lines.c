#include "views/recording/ledger_lines.h"

#include "views/stacks.h"

#include <inttypes.h>

bool is_runtimes_own(const struct opened_recording *opened, const struct ledger *ledger,
                     const json_t *stack)
{
    return ledger->has_counts
               ? !charged_frame(stack)
               : ledger_is_runtime_path(ledger, &opened->recorded.definitions,
                                        string_at(json_array_get(stack, 0), "module"));
}

const char *misuse_name(const struct misuse *misuse)
{
    if (misuse->what != DOUBLE_DELETE)
        return misuse->what == UNREF_BELOW_ZERO ? "unref-below-zero" : "use-after-delete";
    return misuse->stale ? "stale-delete" : "double-delete";
}

bool describe_ledger_object(struct answer *answer, const struct opened_recording *opened,
                            json_t *row, const char *id_key, uint64_t id, hf_name class_name)
{
    const char *name = defined_name(&opened->recorded.definitions, class_name);
    return answer_merge(answer, row,
                        json_pack("{so? ss?}", id_key, id ? json_sprintf("0x%" PRIx64, id) : NULL,
                                  "class", *name ? name : NULL));
}

bool describe_line(struct answer *answer, struct opened_recording *opened, json_t *row,
                   const struct ledger_line *line)
{
    static const char *const CHANGES[] = {"create", "increment", "decrement", "delete"};
    const struct definitions *definitions = &opened->recorded.definitions;
    const struct recorded_thread *thread = defined_thread(definitions, line->event->thread);
    return row &&
           answer_merge(
               answer, row,
               json_pack("{ss so? ss so* sI ss sI sb ss*}", "change", CHANGES[line->change],
                         "count", line->count == HF_UNKNOWN ? NULL : json_integer(line->count),
                         "kind", defined_name(definitions, line->kind), "handle",
                         line->handle ? json_sprintf("0x%" PRIx64, line->handle) : NULL, "time_ns",
                         (json_int_t)nanoseconds_at(definitions, line->event->ticks), "thread",
                         thread ? defined_name(definitions, thread->name) : "", "thread_id",
                         (json_int_t)(thread ? thread->system_id : 0), "native", !line->managed,
                         "error", line->misuse ? misuse_name(line->misuse) : NULL)) &&
           set_stack(answer, opened, row, "stack", line->stack);
}

void print_line(struct page *page, const json_t *row, bool with_object)
{
    const json_t *stack = json_object_get(row, "stack");
    const json_t *count = json_object_get(row, "count");
    bool wrong = json_object_get(row, "error");
    SCOPED_TEXT struct text text = {0};
    page_printf(page, STYLE_FAINT, "%11.6f  ", (double)number_at(row, "time_ns") / 1e9);
    page_printf(page, wrong ? STYLE_ALERT : STYLE_PLAIN, "%-13s ",
                string_at(row, wrong ? "error" : "change"));
    if (json_is_integer(count))
        page_printf(page, STYLE_STRONG, "%3" PRId64 "  ", change_at(row, "count"));
    else
        page_write(page, STYLE_STRONG, "  ?  ");
    page_indent(page, 0);
    if (with_object && *string_at(row, "object"))
        text_printf(&text, "%s %s, ", string_at(row, "class"), string_at(row, "object"));
    text_printf(&text, "%s in ", string_at(row, "kind"));
    size_t first = first_telling_frame(stack);
    compose_place(json_array_get(stack, first), &text);
    for (size_t i = first + 1; i < json_array_size(stack); i++)
        if (json_is_true(json_object_get(json_array_get(stack, i), "managed")) &&
            !json_is_true(json_object_get(json_array_get(stack, i - 1), "managed")))
            text_printf(&text, ", under %s", string_at(json_array_get(stack, i), "function"));
    text_printf(&text, ", thread \"%s\"", string_at(row, "thread"));
    page->failed |= text.failed;
    page_write(page, STYLE_PLAIN, text_string(&text));
}
