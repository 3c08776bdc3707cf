/* The command that shows who adds to a suspect, in the program as it runs. */
#pragma once

#include "analysis/suspects/suspect.h"
#include "views/view.h"

/* Sets `watch`, if the suspect hangs from fields that `record` can watch. */
bool describe_watch(struct answer *answer, json_t *row, const struct suspect *suspect);

/* A line for that row, which may be NULL; nothing if it has no `watch`. */
void print_watch(struct page *page, const struct answer *answer, const json_t *row);
