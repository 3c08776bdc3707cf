/* Writes what the agent says of a dump to a recording beside it. Native frames get their names
 * now, so that the pair of files needs nothing else. */
#pragma once

#include "common/channel.h"
#include "live/jvm_process.h"
#include "live/snapshot_job.h"

struct companion_totals {
    uint64_t pause; /* in nanoseconds; 0 if the agent did not suspend the threads */
    struct companion_counts counts;
    struct error missing; /* what it lacks and why; an empty message if nothing */
};

/* Takes the messages of each channel up to `end`; the list ends with NULL. The file must not exist.
 */
bool companion_write(const struct jvm_process *process, struct channel *const *channels,
                     uint64_t fingerprint, const char *path, struct companion_totals *totals,
                     struct error *error);

/* Gives the result its counts and its warning. `trouble` is why it has no companion, if so. */
void companion_report(const struct companion_totals *totals, const struct error *trouble,
                      struct snapshot_result *result);
