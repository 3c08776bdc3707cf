/* Memory outside the heap in JSON and in text, for a suspect or a whole dump. */
#pragma once

#include "languages/off_heap.h"
#include "views/view.h"

/* Sets `off_heap` and `off_heap_kinds`, unless the account is empty. */
bool describe_off_heap(struct answer *answer, json_t *row, const struct off_heap_account *account);

/* The row's `off_heap`, or 0. */
uint64_t off_heap_at(const json_t *row);

/* Each kind of the row, as in "3 MiB in direct buffers, an estimated 1 MiB in thread stacks". */
void print_off_heap_kinds(struct page *page, const json_t *row);
