/* A Python process under `holdfast record`: see python/protocol.h. */
#pragma once

#include "live/snapshot_job.h"

/* Finding out does not disturb any process. */
bool python_is_recorded(const struct process *process);

bool python_snapshot(const struct process *process, const struct snapshot_options *options,
                     struct snapshot_result *result, struct error *error);
