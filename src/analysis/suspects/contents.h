/* What an accumulation's bytes are made of. */
#pragma once

#include "analysis/dominators/tree.h"

struct type_amount {
    uint32_t type;
    struct amount amount;
};

struct contents {
    ARRAY(struct type_amount) by_type; /* largest first */
    uint64_t weakly_held; /* bytes; left at 0 if the whole heap has too few to matter here */
};

/* Counts what the members, which are positions, retain. It leaves out the subtrees of any other
 * positions in `excluded`, which may be NULL. `bytes` is what that comes to, or UINT64_MAX if
 * `weakly_held` is not wanted. */
bool find_contents(const struct heap *heap, const struct tree *tree, const u32_array *members,
                   uint64_t bytes, const bitset *excluded, struct contents *contents,
                   struct error *error);
void contents_free(struct contents *contents);
