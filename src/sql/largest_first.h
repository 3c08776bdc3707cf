/* The dominator tree's positions in order of retained size. No node retains more than its
 * dominator, so the next is always a child of one already given, and the first few are cheap. */
#pragma once

#include "analysis/dominators/tree.h"

struct candidate {
    uint64_t retained;
    uint32_t position;
};

struct largest_first {
    ARRAY(struct candidate) queue; /* a binary heap */
    uint32_t last;                 /* its children are not queued yet; NONE before the first */
};

void largest_first_start(struct largest_first *walk);
void largest_first_free(struct largest_first *walk);

/* Sets `*position`, to NONE after the last, which ends the walk. */
bool largest_first_next(struct largest_first *walk, const struct tree *tree, uint32_t *position,
                        struct error *error);
