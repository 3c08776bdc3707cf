/* What happens between the snapshots of a series: a wait, or the user's command. Ctrl-C ends
 * either.
 */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <stdatomic.h>

/* While one is held, the first SIGINT or SIGTERM only sets `INTERRUPTED`. */
struct interruption {
    struct sigaction before[2];
};

struct interruption interruption_catch(void);
void interruption_release(struct interruption *interruption);

extern const atomic_bool *const INTERRUPTED;

/* Both fail with ERROR_CANCELLED if they are interrupted. */
bool wait_until(uint64_t monotonic_time, struct error *error);

/* Runs it with sh, and fails unless it succeeds. It has no input, and its output goes to standard
 * error. An interruption ends it with all that it started. */
bool run_scenario(const char *command, struct error *error);
