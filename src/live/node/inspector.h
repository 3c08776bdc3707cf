/* Evaluates an expression in a Node process through its inspector, for where tracing is not
 * allowed.
 *
 * SIGUSR1 opens the inspector's port, through which any user of the machine could run code. So a
 * process of our own does the whole errand, from the signal to closing the port, and carries on
 * even if Holdfast is killed or gives up. An inspector that was open already is left open. */
#pragma once

#include "live/snapshot_job.h"

/* `*opened_port` is 0 unless it had to open one. Failures are clauses, such as "its port is taken".
 */
bool inspector_evaluate(const struct process *process, const struct snapshot_options *options,
                        const char *expression, unsigned *opened_port, struct error *error);
