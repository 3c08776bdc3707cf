/* How each object hangs from its immediate dominator: by which field, as an element, or by no one
 * reference, since several paths from the dominator lead to it.
 *
 * Fields are read from the file in one pass on all cores, and only for objects that dominate
 * something. Arrays and the parts of collections need no names, so the graph serves for those. */
#pragma once

#include "analysis/dominators/tree.h"
#include "languages/links.h"

/* These links have no entry in `named`. HANGS_INSIDE is from a branch of a collection. */
enum { HANGS_SHARED, HANGS_AS_ELEMENT, HANGS_INSIDE, FIRST_NAMED_LINK };

struct holder_link {
    const char *name; /* or NULL */
    enum field_kind kind;
    enum root_category root_category;
    const char *root_kind; /* or NULL */
    uint32_t type;         /* of the object that it leads to */
    bool is_inside;        /* it leads to a collection's or an object's own insides */
};

struct hanging {
    uint32_t dominator_plus_one;
    uint32_t link;
};

/* How far a pass over the tree prefetches hangings. */
#define POSITIONS_AHEAD 32

/* The numbers of named links depend on how threads ran, so they must decide no order. */
struct holder_links {
    ARRAY(struct hanging) hangings; /* by node */
    ARRAY(struct holder_link) named;
    bitset listed; /* by node: it is in an array or collection that is not its dominator */
};

bool holder_links_find(struct holder_links *links, const struct interpreter *interpreter,
                       const struct tree *tree, unsigned threads, struct error *error);
void holder_links_free(struct holder_links *links);
