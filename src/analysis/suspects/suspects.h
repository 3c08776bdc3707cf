/* The verdict: a list of suspects, largest first. It is made in four steps.
 *
 *   1. Find where memory piles up, and name each place (accumulations.h, naming.h).
 *   2. Let the language's detectors add what size alone would not find (causes.h).
 *   3. Join what is one leak, and find its owners (claims.h).
 *   4. Weigh each suspect, drop the small and the innocent, and explain the rest. */
#pragma once

#include "analysis/suspects/naming.h"

/* Each accumulation costs a search, so no more than this many are named. */
#define MOST_ACCUMULATIONS 1000

struct suspects {
    uint64_t threshold;
    /* For those whose holder and contents are all the runtime's own, since every small heap is
     * mostly the runtime's tables. 0 if they are wanted too. */
    uint64_t runtime_threshold;
    uint64_t library_threshold; /* the same for a library's; no more than that */

    ARRAY(struct suspect) list;
    struct weights weights;
    bitset is_charged; /* by position */
    bool is_partial;   /* there were more accumulations than could be named */
};

void suspects_free(struct suspects *suspects);

/* All four steps. Only the thresholds are set beforehand. */
bool find_suspects(struct namer *namer, struct suspects *suspects);

/* The first two, and the last two, for a caller that adds accumulations of its own between them. */
bool suspects_begin(struct namer *namer, struct suspects *suspects);
bool suspects_finish(struct namer *namer, struct suspects *suspects, bool only_growths);

/* The largest accumulation of what is not strongly held; its path is empty if there is none. */
bool find_weakly_held(struct namer *namer, struct suspects *suspects, struct suspect *largest);

/* Whether all that is in a suspect, or involved in holding it, is that owner's or the runtime's. */
bool suspect_is_innocent(const struct namer *namer, const struct suspect *suspect,
                         const bitset *excluded, enum owner owner, bool *innocent);

/* For detectors. */

/* Adds the accumulations under the given positions, or with NULL those of the whole heap. */
bool suspects_gather(struct namer *namer, struct suspects *suspects, const u32_array *under);

/* Takes over what `suspect` owns, joining it to a like one if there is any. */
bool suspects_add(const struct namer *namer, struct suspects *suspects, struct suspect *suspect);

/* Takes what lies at or under the positions, which are in order, from the accumulations that only
 * their size put there. */
bool suspects_disclaim(struct namer *namer, struct suspects *suspects, const u32_array *positions);
