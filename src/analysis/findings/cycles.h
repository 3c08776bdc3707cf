/* Where references are counted, an object dies with its last one. So all garbage is in a cycle or
 * hangs from one, and following referrers back from any of it ends in the cycle that keeps it. */
#pragma once

#include "analysis/dominators/tree.h"
#include "languages/language.h"

struct cycle {
    uint32_t node;     /* its object that says most, such as the application's; NONE if none */
    uint64_t count;    /* of unreachable objects of that class */
    bool keeps_most;   /* cycles through that class keep most of what was asked about */
    struct text links; /* `Request.on_done -> method.__self__ -> Request` */
};

void cycle_free(struct cycle *cycle);

/* The commonest cycle, by bytes, behind one unreachable node; with NONE, behind the unreachable
 * objects of some `types`; and with NULL for those, behind all. */
bool find_cycle(struct interpreter *interpreter, const struct tree *tree, uint32_t node,
                const bitset *types, struct cycle *cycle, struct error *error);

/* The unreachable objects of some types, or with NULL all. */
struct amount garbage_of_types(const struct heap *heap, const struct tree *tree,
                               const bitset *types);
