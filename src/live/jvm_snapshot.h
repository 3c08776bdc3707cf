/* Takes a snapshot of a running JVM, by the method that was asked for or else by the one that
 * disturbs it least. */
#pragma once

#include "live/jvm_process.h"
#include "live/snapshot_job.h"

bool jvm_snapshot(const struct process *process, const struct snapshot_options *options,
                  struct snapshot_result *result, struct error *error);
