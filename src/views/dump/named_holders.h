/* Finding an object by the words that `leaks` uses for it: a holder's whole text, or the name of a
 * variable. Each leaves `*node` NONE if there is no such thing. */
#pragma once

#include "views/view.h"

/* Among the suspects of at least that share of the heap, their parts and their other holders. */
bool find_by_holder(struct answer *answer, const char *text, double share, uint32_t *node);

/* Of several variables with the name, the one whose object retains most. */
bool find_by_variable(struct answer *answer, const char *name, uint32_t *node);

/* The variable with which a holder's text begins, and the links after it, as far as they lead to
 * one object. Empty if it has none. */
void add_expression_of_holder(struct text *expression, const char *text);
