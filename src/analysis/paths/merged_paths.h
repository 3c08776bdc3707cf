/* The shortest paths, fields before frames, to all instances of some types, merged into one tree.
 * Paths merge where they follow the same field to the same class; indexes do not tell them apart.
 */
#pragma once

#include "analysis/dominators/tree.h"
#include "languages/language.h"

struct branch {
    uint32_t parent; /* an earlier branch; the first branch is the root */
    struct step example;
    uint32_t objects;    /* how many objects merged here */
    uint32_t ends_here;  /* how many of those are instances */
    struct amount below; /* the instances here and further on, and their shallow size */
    bool repeats;        /* paths come back to this branch, as along a list */
};

typedef ARRAY(struct branch) branch_list;

bool merge_paths(struct interpreter *interpreter, const struct tree *tree, const bitset *types,
                 unsigned threads, branch_list *branches, struct error *error);
