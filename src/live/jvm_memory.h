/* A snapshot of a JVM that answers nothing. Its threads are held still with ptrace, and its memory
 * is read as a core's would be. They go on when that is done, or if Holdfast is killed. */
#pragma once

#include "live/snapshot_job.h"

bool jvm_memory_snapshot(const struct process *process, const struct snapshot_options *options,
                         struct snapshot_result *result, struct error *error);
