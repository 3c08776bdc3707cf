/* A suspect in JSON and in text, for `leaks` and `diff`. */
#pragma once

#include "analysis/suspects/naming.h"
#include "views/view.h"

/* `excluded`, which may be NULL, has the positions of other suspects' members. `row` may be NULL,
 * after a failure. */
bool describe_suspect(struct answer *answer, json_t *row, const struct suspect *suspect,
                      const bitset *excluded);

/* Gives the verdict if `bytes` passes --fail-over. */
void check_fail_over(struct answer *answer, const struct suspect *suspect, const char *verb,
                     uint64_t bytes);

/* `size` goes before the holder, and `note`, if it is not NULL, under the description. */
void print_suspect(struct page *page, const struct snapshot *snapshot, size_t rank,
                   const char *size, const char *note, const json_t *suspect);
