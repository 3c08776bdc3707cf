/* The process that works out calls, one at a time. Ending it cancels any work at once and gives its
 * memory back, and if the system ends it, the server goes on. */
#pragma once

#include "mcp/tools.h"

/* Starts zeroed but for `allowed`. */
struct worker {
    const struct permissions *allowed;
    struct work *work; /* in memory that both processes see */
    FILE *replies;     /* NULL unless it is running */
    int lifeline;      /* it ends when this is closed, so it cannot outlive the server */
};

/* Starts one if none is running. The caller has no other thread. */
bool worker_begin_call(struct worker *worker, const json_t *parameters, struct error *error);

/* Waits for the call's result. NULL if the worker has ended. */
json_t *worker_take_reply(struct worker *worker);

void worker_stop(struct worker *worker);
