/* A suspect in JSON and in text, for `leaks` and `diff`. */
#pragma once

#include "analysis/suspects/naming.h"
#include "views/view.h"

/* At most one is not 0. */
struct threshold {
    uint64_t bytes;
    double share;
};

struct suspect_options {
    struct threshold threshold;
    uint64_t fail_over; /* UINT64_MAX if not given */
};
DEFINE_OPTIONS(suspect_options)

/* Reads a size, or a share such as 5%. */
bool parse_threshold(const char *text, void *threshold);

/* In bytes; 0 if the request has none. */
uint64_t chosen_threshold(const struct request *request, uint64_t heap_bytes);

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
