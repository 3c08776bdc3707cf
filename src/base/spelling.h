/* Picks out the names that someone may have meant by one that does not exist. */
#pragma once

#include "base/text.h"

#define MOST_SUGGESTIONS 4

struct suggestions {
    const char *wanted;
    size_t count;
    struct suggestion {
        const char *name;
        size_t distance;
    } best[MOST_SUGGESTIONS];
};

/* Weighs one name by `spelling`, which may be a shorter form of it. The name must outlive the
 * suggestions. */
void suggestions_weigh(struct suggestions *suggestions, const char *name, const char *spelling);

/* Appends "; near matches: a, b", or nothing. */
void text_add_suggestions(struct text *text, const struct suggestions *suggestions);
