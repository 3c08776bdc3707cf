/* The reverse index: what refers to each node, and where each stands in the dominator tree.
 *
 * A node's strong referrers are kept in the order in which a search from the root reaches them,
 * with garbage last. So the first is the last step of a shortest path, and no search is needed to
 * say why an object is alive. */
#pragma once

#include "analysis/dominators/tree.h"

/* Sorted by `to`, then `from`. */
struct incoming_edge {
    uint32_t from;
    uint32_t to;
};

typedef ARRAY(struct incoming_edge) incoming_edges;

struct referrers {
    struct graph strong;         /* a referrer appears once for each of its references */
    incoming_edges others;       /* weak references, and those that a format does not count */
    incoming_edges weak_parents; /* the last steps that are not the first strong referrer */
    bool is_for_one;             /* `strong` then has only targets, which are that node's */
    u32_array position;          /* by node, plus one; 0 for garbage */
};

bool referrers_build(struct referrers *referrers, const struct heap *heap, const struct tree *tree,
                     struct work *work, struct error *error);

/* Far cheaper, for a question about one node: `referrers_position` works for any, and
 * `referrers_of` for that one. Only the first `in_order` of its strong referrers are nearest the
 * root first. */
bool referrers_build_for(struct referrers *referrers, const struct heap *heap,
                         const struct tree *tree, uint32_t node, uint64_t in_order,
                         unsigned threads, struct error *error);

void referrers_free(struct referrers *referrers);
void referrers_list_columns(struct referrers *referrers, struct columns *columns);

/* NONE for garbage. */
static inline uint32_t referrers_position(const struct referrers *referrers, uint32_t node)
{
    return referrers->position.at[node] - 1;
}

/* The node before a reachable one, other than the root, on the shortest of its strongest paths. */
uint32_t referrers_parent(const struct referrers *referrers, uint32_t node);

/* Each node that refers to one, once: strong referrers, nearest the root first, then the others. */
struct referrer_walk {
    struct edge_range strong;
    const struct incoming_edge *other;
    const struct incoming_edge *others_end;
    uint32_t last;
    bool weak; /* the last came from `others`, and may also have come as a strong one */
};

struct referrer_walk referrers_of(const struct referrers *referrers, uint32_t node);

/* NONE after the last. */
uint32_t referrers_next(struct referrer_walk *walk);
