/* The list of leak suspects: the named accumulations, and what the known causes add to them. */
#pragma once

#include "analysis/suspects/naming.h"

struct suspects {
    uint64_t threshold;
    /* For those whose holder and contents are all the runtime's own, since every small heap is
     * mostly the runtime's tables. 0 if they are wanted too. */
    uint64_t runtime_threshold;

    ARRAY(struct suspect) list;
    bitset is_member; /* by position */
    bool overlapping; /* sizes must be worked out again */
};

void suspects_free(struct suspects *suspects);

/* Adds the accumulations under the given positions, or with NULL those of the whole heap. */
bool suspects_gather(struct namer *namer, struct suspects *suspects, const u32_array *under);

/* Takes over what `suspect` owns, joining it to a like one if there is any. */
bool suspects_add(const struct namer *namer, struct suspects *suspects, struct suspect *suspect);

/* Takes what lies at or under the positions, which are in order, from the suspects that only their
 * size put there. */
bool suspects_disclaim(struct namer *namer, struct suspects *suspects, const u32_array *positions);

/* Drops the innocent, and puts the largest first. */
bool suspects_finish(const struct namer *namer, struct suspects *suspects);

/* Whether nothing of the user's is in a suspect, or involved in holding it. */
bool suspect_is_runtimes_own(const struct namer *namer, const struct suspect *suspect,
                             const bitset *excluded, bool *own);
