/* A recording's stacks as lists of frames in JSON, the native ones first. A frame has `function`
 * and `managed`, and where they are known `file`, `line`, `module`, `class` and `location`. */
#pragma once

#include "events/symbols.h"
#include "formats/recording/recorded.h"

#include <jansson.h>

struct module_symbols {
    struct symbols symbols;
    bool looked_for;
};

struct stack_namer {
    const struct definitions *definitions;
    const char *folder;  /* where else to look for modules, by their path or their name; or NULL */
    bool expects_native; /* the stacks were taken in native code, even those that show none */
    ARRAY(struct module_symbols) modules;
    json_t *known; /* by a stack's number, or an address in a module */
};

/* NULL if there is no memory. The list belongs to the namer, and is empty for an unknown stack. */
json_t *name_stack(struct stack_namer *namer, hf_stack number, struct error *error);

/* The path of the first module that was wanted and not found, or was another build; or NULL. */
const char *first_missing_module(const struct stack_namer *namer);

void stack_namer_free(struct stack_namer *namer);
