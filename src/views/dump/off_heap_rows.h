/* Memory outside the heap in JSON and in text, for a suspect or a whole dump. */
#pragma once

#include "languages/off_heap.h"
#include "views/view.h"

/* Sets `off_heap` and `off_heap_kinds`, unless the account is empty. */
bool describe_off_heap(struct answer *answer, json_t *row, const struct off_heap_account *account);

/* The row's `off_heap`, or 0. */
uint64_t off_heap_at(const json_t *row);

/* Whether it is worth a place in a headline. Any JVM has a megabyte or two of stacks. */
static inline bool off_heap_is_notable(uint64_t off_heap, uint64_t on_heap)
{
    return off_heap > MAX(4 * MIB, on_heap / 10);
}

/* Each kind of the row, as in "3 MiB in direct buffers, an estimated 1 MiB in thread stacks". */
void print_off_heap_kinds(struct page *page, const json_t *row);

/* Sets the result's account, and `unexplained_bytes` if the dump's process was far larger than its
 * heap and that account. */
bool describe_footprint(struct answer *answer, const struct off_heap *found);

/* For `summary`: the account as a table, and the process beside it. */
void print_footprint(struct page *page, const json_t *result);

/* For `leaks`: a paragraph on memory that the process has and nothing explains, if there is much.
 */
void print_unexplained(struct page *page, const json_t *result);
