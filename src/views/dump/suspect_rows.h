/* A suspect in JSON and in text, for `leaks` and `diff`. */
#pragma once

#include "analysis/suspects/suspects.h"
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

/* `row` may be NULL, after a failure. */
bool describe_suspect(struct answer *answer, json_t *row, const struct suspect *suspect,
                      const struct suspects *suspects);

/* Gives the verdict if `bytes` passes --fail-over. */
void check_fail_over(struct answer *answer, const struct suspect *suspect, const char *verb,
                     uint64_t bytes);

/* Fails if there is a --fail-over that nothing passed, though something may have, since the file
 * was cut short. */
bool check_gate_can_tell(struct answer *answer, const char *file, bool truncated);

/* `held by both A and B`, or the one holder after `lead`. */
void print_holders(struct page *page, const char *lead, const json_t *suspect);

/* Sets `holder`, `other_holders` and `references`. */
bool describe_holders(struct answer *answer, json_t *row, const struct suspect *suspect);

/* `size` goes before the holder, and `note`, if it is not NULL, under the description. */
void print_suspect(struct page *page, const struct snapshot *snapshot, size_t rank,
                   const char *size, const char *note, const json_t *suspect);
