/* Finding the strings and the arrays that have some text in them, on all cores.
 *
 * A match is an object that the program would name. So an array that only has a string's
 * characters is none, and nor is a string that is only a piece of a longer one. */
#pragma once

#include "analysis/dominators/tree.h"
#include "analysis/text_search/needle.h"
#include "languages/language.h"

struct text_matches {
    bitset nodes; /* garbage too */
    uint64_t cut; /* how many strings the dump has only the beginning of */
};

bool find_text(struct interpreter *interpreter, const struct tree *tree,
               const struct needle *needle, struct work *work, struct text_matches *matches,
               struct error *error);

static inline void text_matches_free(struct text_matches *matches)
{
    array_free(&matches->nodes);
}

/* Of bytes or characters, rather than of other numbers or of references. */
bool array_may_have_text(const struct array_info *array);

/* Where in an array's bytes the first match is, and in which encoding; NOT_FOUND if nowhere. */
uint64_t find_in_array(struct inspector *inspector, const struct array_info *array,
                       const struct needle *needle, enum encoding *encoding);
