/* Several dumps of one program, compared. Two are open at a time, or three for a moment. */
#pragma once

#include "analysis/growth/class_history.h"
#include "analysis/growth/growth.h"
#include "snapshot/opened_input.h"

struct dump_facts {
    struct amount reachable;
    struct off_heap_account off_heap;
    bool truncated;
    char written[32];     /* as ISO 8601 in UTC; empty if the format does not say */
    struct text warnings; /* a line each */
};

/* But for the warnings. */
struct dump_facts facts_of(const struct snapshot *snapshot, const struct spanning_tree *spanning);

struct series;

struct comparison {
    /* Optional, and set beforehand. It stands for the dumps between the first and the last. */
    const struct series *series;
    ARRAY(struct dump_facts) dumps;
    struct class_history classes;
    bool unrelated_ids; /* the format's ids last, but these dumps' do not match */
    growth_list growths;
    u64_array sizes; /* for each growth, each dump; without the growths within it */
};

/* `comparison` starts zeroed. `paths` are the dumps before `last`, at least one, oldest first. Of a
 * series, only the first is given. */
bool compare_dumps(struct comparison *comparison, char *const *paths, size_t count,
                   struct snapshot *last, const struct open_options *options, uint64_t threshold,
                   struct work *work, struct error *error);
void comparison_free(struct comparison *comparison);

static inline const uint64_t *growth_sizes(const struct comparison *comparison, size_t growth)
{
    return &comparison->sizes.at[growth * comparison->dumps.count];
}
