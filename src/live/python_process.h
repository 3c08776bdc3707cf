/* Snapshots of a running CPython. One under `holdfast record` is asked for a frozen copy of itself
 * (python/protocol.h), and any other is made to fork one (python_copier.h). */
#pragma once

#include "live/runtimes.h"

bool process_is_python(const struct process *process);
void python_describe(const struct process *process, struct runtime_facts *facts);

bool python_snapshot(const struct process *process, const struct snapshot_options *options,
                     struct snapshot_result *result, struct error *error);
