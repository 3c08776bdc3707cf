/* Finding where memory piles up in the dominator tree: in one big holder, or in many small ones of
 * a kind. This is the first half of the search for leaks; naming.h names what it finds. */
#pragma once

#include "analysis/suspects/weights.h"
#include "languages/links.h"

enum accumulation_kind {
    ACCUMULATES_ELEMENTS, /* in a collection or an array */
    ACCUMULATES_LINKS,    /* in a list, tree or mesh of objects of one class */
    ACCUMULATES_NOTHING,  /* the objects are big themselves, or hold a bit of everything */
};

struct accumulation {
    u32_array members; /* positions of objects of one type, none inside another */
    enum accumulation_kind kind;
    uint64_t bytes; /* their weight, less any other accumulation inside them */
};

typedef ARRAY(struct accumulation) accumulation_list;

/* Finds those of at least `threshold` bytes, in the whole heap or, unless it is NULL, at and
 * `under` some positions. A crowd of the application's objects that only a loader or the root
 * dominates may be smaller, since it is probably one part of what several fields share. */
bool find_accumulations(struct interpreter *interpreter, const struct weights *weights,
                        const u32_array *under, uint64_t threshold, accumulation_list *found,
                        struct error *error);
void accumulations_free(accumulation_list *list);
