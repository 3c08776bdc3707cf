#include "views/dump/off_heap_rows.h"

#include "base/quantity.h"
#include "views/dump/origins.h"

/* A JVM's own classes, code and tables may well take this much. */
#define RUNTIME_ALLOWANCE (256 * MIB)

/* The same for a runtime that takes its objects from the system as it goes. */
#define ALLOCATOR_ALLOWANCE (64 * MIB)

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

/* The heap counts with all that is committed to it, since its free space may be resident too.
 * Mapped files are left out, since the system can take their pages back. */
bool describe_footprint(struct answer *answer, const struct off_heap *found)
{
    const struct heap *heap = &answer->snapshot->heap;
    struct off_heap_account account = account_of(found);
    uint64_t anonymous = heap_fact_number(heap, ANONYMOUS_FACT);
    uint64_t committed = heap_fact_number(heap, COMMITTED_FACT);
    const struct tree *tree = &answer->snapshot->tree;
    bool has_no_heap = answer->snapshot->interpreter.language->counts_references;
    uint64_t objects = tree_reachable(tree).bytes + tree->by_strength[UNREACHABLE].bytes;
    uint64_t known = (has_no_heap ? objects : committed) + account.bytes;
    uint64_t rest = anonymous - MIN(anonymous, known);
    return describe_off_heap(answer, answer->result, &account) &&
           (!(committed || has_no_heap) || (has_no_heap && heap->totals.truncated) ||
            rest < MAX(known, has_no_heap ? ALLOCATOR_ALLOWANCE : RUNTIME_ALLOWANCE) ||
            (answer_merge(answer, answer->result,
                          json_pack("{sI so* sI}", RESIDENT_FACT,
                                    (json_int_t)heap_fact_number(heap, RESIDENT_FACT),
                                    COMMITTED_FACT,
                                    committed ? json_integer((json_int_t)committed) : NULL,
                                    "unexplained_bytes", (json_int_t)rest)) &&
             describe_native_allocations(answer, answer->result)));
}

static void print_amount(struct page *page, enum style style, const char *title, uint64_t bytes,
                         const char *remark)
{
    page_printf(page, style, "%-21s%10s%s%s", title, readable_size(bytes).text, *remark ? "  " : "",
                remark);
}

void print_footprint(struct page *page, const json_t *result)
{
    const json_t *kinds = json_object_get(result, "off_heap_kinds");
    if (!kinds && !json_object_get(result, RESIDENT_FACT))
        return;
    for (size_t i = 0; i < json_array_size(kinds); i++) {
        const json_t *kind = json_array_get(kinds, i);
        print_amount(page, STYLE_PLAIN, i ? "" : "Off the heap", number_at(kind, "bytes"),
                     string_at(kind, "description"));
        if (json_is_true(json_object_get(kind, "estimated")))
            page_write(page, STYLE_FAINT, " (estimated)");
        page_newline(page);
    }
    if (json_array_size(kinds) > 1) {
        print_amount(page, STYLE_STRONG, "Total off the heap", off_heap_at(result), "");
        page_newline(page);
    }
    if (json_object_get(result, RESIDENT_FACT)) {
        print_amount(page, STYLE_PLAIN, "Resident", number_at(result, RESIDENT_FACT),
                     "the whole process");
        if (json_object_get(result, COMMITTED_FACT))
            page_printf(page, STYLE_PLAIN, ", with %s committed to its heap",
                        readable_size(number_at(result, COMMITTED_FACT)).text);
        page_newline(page);
    }
    page_newline(page);
}

void print_unexplained(struct page *page, const json_t *result)
{
    if (!json_object_get(result, "unexplained_bytes"))
        return;
    page_newline(page);
    page_printf(page, STYLE_STRONG, "%s of the process is not explained by this dump.",
                readable_size(number_at(result, "unexplained_bytes")).text);
    if (!json_object_get(result, COMMITTED_FACT))
        page_printf(page, STYLE_PLAIN,
                    " It had %s resident, far more than its objects take. The rest is what "
                    "extensions have allocated, or freed memory that the allocator keeps.",
                    readable_size(number_at(result, RESIDENT_FACT)).text);
    else
        page_printf(
            page, STYLE_PLAIN,
            " It had %s resident, with %s committed to its heap and %s known off the heap. "
            "The rest is the runtime's own or native code's; -XX:NativeMemoryTracking=summary "
            "tells which.",
            readable_size(number_at(result, RESIDENT_FACT)).text,
            readable_size(number_at(result, COMMITTED_FACT)).text,
            readable_size(off_heap_at(result)).text);
    if (!json_object_get(result, COMMITTED_FACT) && !json_object_get(result, "allocations"))
        page_write(page, STYLE_PLAIN,
                   " Under `holdfast record --allocs`, this says which lines took it.");
    print_allocations(page, 3, result);
    page_newline(page);
}
