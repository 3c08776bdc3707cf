/* Node's row in the table of live runtimes. */
#pragma once

#include "live/runtimes.h"

bool process_is_node(const struct process *process);
void node_describe(const struct process *process, struct runtime_facts *facts);

/* The main thread's heap, and a part for each worker. */
bool node_snapshot(const struct process *process, const struct snapshot_options *options,
                   struct snapshot_result *result, struct error *error);
