/* A snapshot by the JVM's own dumper, which pauses it throughout. This loads the agent, has the JVM
 * dump its heap into a private folder, writes the agent's findings as a companion, and moves both
 * to their names. It goes on without the agent if it must, and then says so in a warning. */
#pragma once

#include "live/jvm_process.h"
#include "live/snapshot_job.h"

/* The process is listening. */
bool jvm_dumper_snapshot(const struct jvm_process *process, const struct snapshot_options *options,
                         struct snapshot_result *result, struct error *error);
