/* What the arguments of `frees` name: references to cut, and objects to let go. */
#pragma once

#include "analysis/freeing.h"
#include "views/view.h"

/* Adds what one argument names, and says in the row how it was understood: `what`, `kind` and
 * `count`. */
bool add_target(struct answer *answer, const char *argument, struct letting_go *letting_go,
                json_t *row);

/* Cuts one more edge between the nodes, whichever are cut already. */
bool cut_another(struct letting_go *letting_go, uint32_t from, uint32_t to, struct error *error);
