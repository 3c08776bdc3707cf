/* What the arguments of `frees` name: references to cut, and objects to let go. */
#pragma once

#include "analysis/freeing.h"
#include "views/view.h"

struct named_entry {
    uint32_t collection;
    uint32_t value;
    uint64_t position;
};

struct targets {
    struct letting_go letting_go;
    ARRAY(struct named_entry) entries; /* that were named singly */
};

static inline void targets_free(struct targets *targets)
{
    letting_go_free(&targets->letting_go);
    array_free(&targets->entries);
}

/* Adds what one argument names, and says in the row how it was understood: `what`, `kind` and
 * `count`. */
bool add_target(struct answer *answer, const char *argument, struct targets *targets, json_t *row);

/* Cuts one more edge between the nodes, whichever are cut already. */
bool cut_another(struct letting_go *letting_go, uint32_t from, uint32_t to, struct error *error);
