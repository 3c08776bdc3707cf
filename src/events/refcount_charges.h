/* The second half of refcount_blame.h. It gets each object's changes of count between two audits,
 * and shares the unexplained rise among the calls that made them. */
#pragma once

#include "events/refcount_blame.h"

/* The time between two audits of one object. */
struct interval {
    uint32_t life;
    bool is_audited; /* or else `rise` is unknown */
    int64_t rise;    /* of the references that the graph does not explain */
    size_t first_change;
    size_t change_count;
};

/* What a function did in the intervals where no other call changed the count. Index 1 is for the
 * references that it took, and 0 for those that it gave back. */
struct habit {
    uint64_t changed[2];
    uint64_t kept[2]; /* of those, how many the graph did not account for */
    uint64_t times_kept;
    uint64_t times_clean;
    bool parks;
};

bool blame_settle(struct blame *blame, struct error *error);
