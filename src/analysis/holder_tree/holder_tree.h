/* Retained memory by holder path: the dominator tree, with like siblings merged.
 *
 * Siblings merge if they hang by the same field and have the same class. Classes, modules and
 * frames are told apart by name, and threads by their names without digits. The insides of a
 * collection or a string count as its own, and a list, tree or cycle returns to the node at which
 * it began. Every reachable object is in the `own` of exactly one node. */
#pragma once

#include "analysis/dominators/tree.h"
#include "languages/language.h"

/* What lies deeper counts as the own of the node at this depth. */
#define DEEPEST_HOLDER 64

struct holder_node {
    uint32_t parent; /* NONE for the root */
    uint32_t first_child;
    uint32_t child_count; /* largest first, then any that is the rest */

    /* In the tree's `names`. They are the heap's text, not escaped. `(shared)` means that several
     * paths lead here from the parent; for one large object, the shortest of them follows. */
    uint32_t via;  /* `.events`, `static CACHE`, `local job`, `[*]`, `(shared)`, or empty */
    uint32_t what; /* a class, or `class Foo`, `thread "main"`, a frame's place */

    uint32_t example;       /* of its objects, the node that retains most; NONE for a rest */
    uint32_t instances;     /* objects that have this label; for a rest, the nodes pooled in it */
    struct amount own;      /* those objects and their insides */
    struct amount retained; /* `own`, and all that its children retain */
    bool repeats;           /* paths come back to it, as along a list */
    bool is_rest;           /* it pools the siblings that the limits left out */
};

struct holder_tree {
    ARRAY(struct holder_node) nodes; /* breadth first, from the root */
    struct names names;
};

struct holder_limits {
    uint64_t most_nodes;     /* the root and the rests included; at least 2 are given */
    uint64_t smallest_bytes; /* that a node must retain */
};

bool holder_tree_build(struct holder_tree *holders, struct interpreter *interpreter,
                       const struct tree *tree, struct holder_limits limits, unsigned threads,
                       struct error *error);
void holder_tree_free(struct holder_tree *holders);

/* Both parts on one line: `.events: java.util.ArrayList`. */
void add_holder_label(const struct holder_tree *holders, const struct holder_node *node,
                      struct text *text);
