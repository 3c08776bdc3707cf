/* The whole of a holder tree (holder_tree.h), before it is cut down and put into words. */
#pragma once

#include "analysis/holder_tree/holder_links.h"

struct holder_group {
    uint32_t parent; /* an earlier group; the first is the root */
    uint32_t depth;
    uint32_t link;
    uint32_t type;
    uint32_t subject; /* a name that tells its objects from others of their type, or 0 */
    uint32_t example; /* the node that retains most */
    uint64_t example_bytes;
    uint32_t instances;
    bool repeats;
    struct amount own;
    struct amount retained;
    struct amount ungrouped; /* small things under it, met after there were too many groups */
};

typedef ARRAY(struct holder_group) holder_groups;

/* One pass over the tree. Subjects go in `names`. */
bool group_holders(holder_groups *groups, struct names *names, const struct holder_links *links,
                   struct interpreter *interpreter, const struct tree *tree, struct error *error);

static inline bool has_elements(enum role role)
{
    return role == ROLE_COLLECTION || role == ROLE_ARRAY || role == ROLE_PART;
}

static inline void amount_add(struct amount *sum, struct amount added)
{
    sum->count += added.count;
    sum->bytes += added.bytes;
}
