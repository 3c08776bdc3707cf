/* Finding who else holds a suspect. Its anchor is cut, and a search says what still leads there. If
 * that is another of the application's references, it is a joint owner and is cut too, until what
 * the search no longer reaches is exactly what letting go of them all would free. */
#pragma once

#include "analysis/suspects/anchors.h"

/* One serves all the suspects, which share its budget of steps. Only `namer` is set beforehand. */
struct owner_search {
    struct namer *namer;
    struct search search;
    uint64_t steps_taken;
};

/* The owners that a search for other holders has found so far. */
struct owners {
    struct anchor anchors[1 + MOST_OTHER_HOLDERS];
    bool shares_object[1 + MOST_OTHER_HOLDERS]; /* another owner leads to its object too */
    size_t count;
    uint32_t dominator; /* the position that the search begins at */
    bool are_all;       /* nothing else holds the suspect, but perhaps a passing frame */
    bool is_complete;   /* nothing at all does, so the search has reached all that would stay */
};

/* `owners` begins with the suspect's own anchor. The others are also added to the suspect. */
bool find_joint_owners(struct owner_search *looking, struct suspect *suspect,
                       struct owners *owners);

/* After a search that `is_complete`: the outermost positions that it did not reach. */
bool list_freed(const struct owner_search *looking, uint32_t dominator, u32_array *freed);
