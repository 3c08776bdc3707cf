/* Sorting what some holders hold into kinds that another dump of the program has too: by the name
 * of the field, class or method, and failing that by the type. */
#pragma once

#include "analysis/growth/spanning_tree.h"

/* Of a kind in one dump. */
struct share {
    uint64_t count;
    uint64_t weight;
    size_t first;  /* in `members` */
    uint32_t type; /* of the heaviest */
    uint64_t most; /* its weight */
};

struct matched_kind {
    uint64_t key;
    bool named;
    struct share in[2];
};

/* Kinds in one dump, or in two side by side. */
struct matching {
    ARRAY(struct matched_kind) list;
    struct map by_key;
    u32_array members[2]; /* places, kind after kind */
};

/* Some places in a spanning tree. It owns nothing. */
struct group {
    const uint32_t *places;
    size_t count;
};

/* Adds the children of `holders` as one of the two sides. */
bool matching_add(struct matching *kinds, unsigned side, const struct spanning_tree *spanning,
                  struct group holders, struct error *error);
void matching_free(struct matching *kinds);

static inline struct group matching_group(const struct matching *kinds,
                                          const struct matched_kind *kind, unsigned side)
{
    const struct share *share = &kind->in[side];
    return (struct group){share->count ? kinds->members[side].at + share->first : NULL,
                          share->count};
}

static inline struct group group_of_tops(const struct spanning_tree *spanning)
{
    return (struct group){spanning->tops.at, spanning->tops.count};
}
