#include "views/dump/off_heap_rows.h"

#include "base/quantity.h"

bool describe_off_heap(struct answer *answer, json_t *row, const struct off_heap_account *account)
{
    if (!account->count)
        return true;
    json_t *list = answer_new_list(answer, row, "off_heap_kinds");
    for (const struct off_heap_sum *sum = account->rows;
         list && sum < account->rows + account->count; sum++)
        if (!answer_add_row(answer, list,
                            json_pack("{ss ss sI sb}", "name", sum->kind->name, "description",
                                      sum->kind->words, "bytes", (json_int_t)sum->bytes,
                                      "estimated", sum->kind->estimated)))
            return false;
    return list && answer_set(answer, row, "off_heap", json_integer((json_int_t)account->bytes));
}

uint64_t off_heap_at(const json_t *row)
{
    return json_object_get(row, "off_heap") ? number_at(row, "off_heap") : 0;
}

void print_off_heap_kinds(struct page *page, const json_t *row)
{
    const json_t *kinds = json_object_get(row, "off_heap_kinds");
    for (size_t i = 0; i < json_array_size(kinds); i++) {
        const json_t *kind = json_array_get(kinds, i);
        page_printf(page, STYLE_PLAIN, "%s%s%s in %s", i ? ", " : "",
                    json_is_true(json_object_get(kind, "estimated")) ? "an estimated " : "",
                    readable_size(number_at(kind, "bytes")).text, string_at(kind, "description"));
    }
}
