/* Garbage, when there is much of it: its largest classes, and whether it is garbage at all. What a
 * dump shows as unreachable may be held by something that the dump does not record. */
#pragma once

#include "analysis/findings/cycles.h"
#include "languages/finding_rules.h"

#define GARBAGE_CLASSES 5

struct garbage_class {
    uint32_t type;    /* one of those with its name */
    uint32_t example; /* a node */
    struct amount amount;
};

/* Some of the unreachable objects. */
struct garbage_part {
    struct amount amount;
    struct garbage_class classes[GARBAGE_CLASSES]; /* largest first; the rest are zero */
};

struct garbage {
    struct garbage_part all;         /* zero if there is little */
    const struct unrecorded *holder; /* or NULL */
    struct garbage_part held;        /* by that */
    struct cycle cycle;              /* where references are counted; its `links` may be empty */
};

/* `was_collected` says that a full collection came just before the dump. */
bool find_garbage(struct interpreter *interpreter, const struct tree *tree, bool was_collected,
                  struct garbage *garbage, struct error *error);
