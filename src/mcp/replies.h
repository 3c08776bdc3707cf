/* Answers calls. It keeps the last file open, and remembers replies while their files are the same.
 */
#pragma once

#include "mcp/tools.h"

/* Starts zeroed but for the first two. Must not be moved. */
struct replier {
    const struct permissions *allowed;
    struct work *work;
    struct opened_input input;
    json_t *opened;   /* all that `input` depends on */
    json_t *replies;  /* by the call and the state of its files */
    json_t *versions; /* of each file, when it was last asked about */
};

/* The result of a `tools/call` whose tool is offered. NULL without memory. */
json_t *reply_to_call(struct replier *replier, const json_t *parameters);

/* The result of a call that failed. */
json_t *reply_of_error(const struct error *error);
