/* The reference by which a named accumulation is held, and whether anything else leads there. */
#pragma once

#include "analysis/dominators/locator.h"
#include "analysis/suspects/naming.h"

struct anchor {
    struct term term;
    uint64_t key;  /* equal for accumulations with the same anchor */
    uint32_t from; /* the nodes at its ends */
    uint32_t to;
    uint32_t position; /* of `to` */
    bool is_own;       /* the application's */
    bool in_many;      /* it is a field of many objects, or a local of many threads */
    bool dominates;    /* `to` retains the accumulation, or for one in many, the example */
};

/* A ThreadLocal's value is called by a field that is not on its path, and clearing which would not
 * let go of it. */
static inline bool is_on_the_way(const struct anchor *anchor)
{
    return anchor->term.type == NONE || anchor->term.node == anchor->to;
}

/* Where the nodes on some paths are in the dominator tree, and what refers to them. */
struct surroundings {
    struct locator locator;
    u64_array edges; /* as from `scan_for_referrers` */
};

bool survey_paths(const struct namer *namer, const struct suspect *suspects, size_t count,
                  struct surroundings *surroundings);
void surroundings_free(struct surroundings *surroundings);

struct anchor find_anchor_of(const struct namer *namer, const struct surroundings *surroundings,
                             const struct suspect *suspect);

/* For a path that was not surveyed: the last single reference, with no `position`. */
struct anchor find_single_anchor(const struct namer *namer, const struct suspect *suspect);

enum sharing {
    HELD_ALONE,
    HELD_IN_PASSING, /* the only others are frames that are not the application's */
    HELD_BY_OTHERS,
};

/* Whether anything but the anchor leads to the suspect, as far as its referrers show. */
enum sharing find_sharing(const struct namer *namer, const struct surroundings *surroundings,
                          const struct suspect *suspect, const struct anchor *anchor);
