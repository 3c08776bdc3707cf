/* Takes a snapshot of a running JVM. It loads the agent, has the JVM dump its heap into a private
 * folder, writes the agent's findings as a companion, and moves both to their names. */
#pragma once

#include "live/jvm_process.h"
#include "live/snapshot_job.h"

/* It goes on without the agent if it must, and then says so in the warning. */
bool jvm_snapshot(const struct process *process, const struct snapshot_options *options,
                  struct snapshot_result *result, struct error *error);
