/* What a snapshot of a recorded program adds to a suspect or a path: where things were made. */
#pragma once

#include "analysis/suspects/suspects.h"
#include "views/view.h"

/* For a step from a root, sets whatever is known of its frame, or of its reference's making. */
bool describe_root(struct answer *answer, json_t *row, const struct step *step);

/* Sets `allocations`, if any of the suspect's contents were sampled. */
bool describe_allocations(struct answer *answer, json_t *row, const struct suspect *suspect,
                          const bitset *excluded);

/* The same for what is unreachable, and for memory that is in no object's size. */
bool describe_garbage_allocations(struct answer *answer, json_t *row);
bool describe_native_allocations(struct answer *answer, json_t *row);

/* These begin a new line if they have anything to say, and leave the last open. */
void print_root(struct page *page, size_t indent, const json_t *path);
void print_allocations(struct page *page, size_t indent, const json_t *suspect);
