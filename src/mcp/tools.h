/* Commands as tools: which are offered, their schemas, and a call's arguments as a request. */
#pragma once

#include "command/asking.h"

/* What the user who started the server allows. */
struct permissions {
    char *folders[MOST_ARGUMENTS + 1]; /* real paths; ends with NULL */
    bool strings;
    bool attach;
};

/* NULL if none is offered by that name. */
const struct view *tool_named(const struct permissions *allowed, const char *name);

/* The `tools` of a `tools/list`. NULL without memory. */
json_t *describe_tools(const struct permissions *allowed);

/* The key of the command's argument, such as `object` or `query`. */
struct argument_key {
    char text[32];
};
struct argument_key argument_key_of(const struct view *view);

/* NULL unless the tool has a parameter for that option. */
const struct option_spec *offered_option(const struct permissions *allowed, const struct view *view,
                                         const char *name);

/* A request, with what it points to. Must not be moved. */
struct call {
    struct question question;
    char *earlier[MOST_ARGUMENTS];
    json_t *texts; /* numbers, as options read them */
    json_t *paths; /* of all that the arguments name */
    bool is_live;  /* it is about processes, not files */
};

void call_free(struct call *call);

/* `call` starts zeroed, and `arguments` outlives it. Refuses whatever is not allowed. */
bool call_read(struct call *call, const struct permissions *allowed, const struct view *view,
               json_t *arguments, struct error *error);
