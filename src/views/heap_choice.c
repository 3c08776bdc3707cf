#include "views/heap_choice.h"

#include "base/quantity.h"
#include "snapshot/opened_input.h"
#include "views/dump/suspect_rows.h"

void turn_to_heap(struct taken_input *input, size_t heap, struct request *request,
                  struct answer *answer)
{
    struct taken_heap *taken = &input->heaps.at[heap];
    request->file = taken->path;
    if (!*taken->first_path)
        return;
    input->earlier[0] = taken->first_path;
    request->earlier_files = input->earlier;
    request->earlier_count = 1;
    answer->series = &taken->series;
}

/* In the order in which they count. */
struct gravity {
    bool is_over_limit;
    bool is_steady;
    uint64_t bytes;
};

static uint64_t size_of_suspect(const json_t *suspect)
{
    return json_object_get(suspect, "growth")
               ? number_at(suspect, "growth")
               : number_at(suspect, "retained") + number_at(suspect, "off_heap");
}

static bool is_graver(struct gravity a, struct gravity b)
{
    if (a.is_over_limit != b.is_over_limit)
        return a.is_over_limit;
    return a.is_steady != b.is_steady ? a.is_steady : a.bytes > b.bytes;
}

static bool weigh_heap(struct answer *outer, struct taken_input *input, size_t heap,
                       heap_asker *ask_heap, json_t *list, struct gravity *gravity)
{
    const struct taken_heap *taken = &input->heaps.at[heap];
    SCOPED(input_close) struct opened_input opened = {0};
    json_auto_t *result = json_object();
    struct request request = *outer->request;
    struct answer answer = {&request,
                            &opened,
                            outer->work,
                            .result = result,
                            .error = outer->error,
                            .memory_failures = outer->memory_failures};
    turn_to_heap(input, heap, &request, &answer);
    if (!result)
        return fail_memory(outer->error);
    if (!ask_heap(&answer))
        return false;
    json_t *suspects = json_object_get(result, "suspects");
    const json_t *first = json_array_get(suspects, 0);
    *gravity =
        (struct gravity){*answer.verdict.message, json_is_true(json_object_get(first, "steady")),
                         size_of_suspect(first)};
    return answer_add_row(outer, list,
                          json_pack("{si ss? so sI sO sb}", "pid", taken->pid, "part",
                                    *taken->part ? taken->part : NULL, "file",
                                    json_of_bytes(taken->path, ""), "bytes",
                                    (json_int_t)tree_reachable(&opened.snapshot.tree).bytes,
                                    "suspects", suspects, "shown", false));
}

bool choose_heap(struct answer *answer, struct taken_input *input, heap_asker *ask_heap,
                 size_t *chosen)
{
    *chosen = 0;
    if (input->heaps.count == 1)
        return true;
    json_t *list = answer_new_list(answer, answer->result, "heaps");
    struct gravity gravest = {0};
    for (size_t i = 0; list && i < input->heaps.count; i++) {
        struct gravity gravity = {0};
        if (!weigh_heap(answer, input, i, ask_heap, list, &gravity))
            return false;
        if (is_graver(gravity, gravest)) {
            gravest = gravity;
            *chosen = i;
        }
    }
    return list && answer_set(answer, json_array_get(list, *chosen), "shown", json_true());
}

bool check_gate_saw_all(struct answer *answer, const struct taken_input *input)
{
    if (!*input->gap.message || *answer->verdict.message ||
        suspect_options(answer->request)->fail_over == UINT64_MAX)
        return true;
    answer->status = 1;
    return answer_warn(answer, "--fail-over cannot tell that nothing is over the limit, as %s",
                       input->gap.message);
}

static void compose_heap(const json_t *row, struct text *text)
{
    text_printf(text, "%d%s%s", (int)number_at(row, "pid"), *string_at(row, "part") ? " " : "",
                string_at(row, "part"));
}

static void compose_suspect(const json_t *row, struct text *text)
{
    const json_t *first = json_array_get(json_object_get(row, "suspects"), 0);
    if (!first) {
        text_add(text, "none");
        return;
    }
    text_printf(text, "%s%s", json_object_get(first, "growth") ? "+" : "",
                readable_size(size_of_suspect(first)).text);
    if (*string_at(first, "trend"))
        text_printf(text, ", %s", string_at(first, "trend"));
    text_printf(text, "  %s", string_at(first, "holder"));
}

static const struct table_column COLUMNS[] = {
    {"pid", "Process", CELL_TEXT, compose_heap},
    {"bytes", "Reachable", CELL_SIZE, NULL},
    {"suspects", "First suspect", CELL_TEXT, compose_suspect},
};

static const struct table TABLE = {"heaps", COLUMNS, COUNT_OF(COLUMNS)};

void print_heaps(struct page *page, const json_t *result)
{
    const json_t *heaps = json_object_get(result, "heaps");
    for (size_t i = 0; i < json_array_size(heaps); i++) {
        SCOPED_TEXT struct text name = {0};
        if (!json_is_true(json_object_get(json_array_get(heaps, i), "shown")))
            continue;
        compose_heap(json_array_get(heaps, i), &name);
        page_newline(page);
        /* The result's `omitted` is of another list. */
        json_auto_t *alone = json_pack("{sO}", "heaps", heaps);
        table_print(page, &TABLE, alone);
        page_newline(page);
        page_printf(page, STYLE_STRONG, "In process %s:", text_string(&name));
        page_newline(page);
        page->failed |= name.failed || !alone;
    }
}
