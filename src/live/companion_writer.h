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

/* Takes the agent's messages up to `end`. The file must not exist. */
bool companion_write(const struct jvm_process *process, struct channel *channel,
                     uint64_t fingerprint, const char *path, struct companion_totals *totals,
                     struct error *error);
