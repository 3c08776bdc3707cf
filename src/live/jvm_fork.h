/* A JVM's snapshot from a frozen copy of it, which streams the dump to us: see jvm/protocol.h. */
#pragma once

#include "live/jvm_process.h"
#include "live/snapshot_job.h"

/* The process is listening. `*is_unsuited` is set if it failed because this JVM cannot be served
 * so, and `error` is then a clause that says why. Nothing has been written in that case. */
bool jvm_fork_snapshot(const struct jvm_process *process, const struct snapshot_options *options,
                       struct snapshot_result *result, bool *is_unsuited, struct error *error);
