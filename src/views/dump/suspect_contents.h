/* What piles up in a suspect, and how many: "HashMap of 20,000 entries, values Session". */
#pragma once

#include "analysis/suspects/contents.h"
#include "analysis/suspects/naming.h"
#include "views/view.h"

/* Sets `description` and `accumulates` in a row that already describes the suspect's object. */
bool describe_contents_of(struct answer *answer, json_t *row, const struct suspect *suspect,
                          const struct contents *contents);
