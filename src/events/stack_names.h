/* A recording's stacks as lists of frames in JSON, the native ones first. A frame has `function`
 * and `managed`, and where they are known `file`, `line`, `module`, `class` and `location`. In a
 * ledger of counts, the interpreter's own native frames are marked `runtime`. */
#pragma once

#include "events/ledger.h"
#include "events/symbols.h"

#include <jansson.h>

struct module_symbols {
    struct symbols symbols;
    bool looked_for;
};

struct stack_namer {
    const struct definitions *definitions;
    const char *folder;  /* where else to look for modules, by their path or their name; or NULL */
    bool expects_native; /* the stacks were taken in native code, even those that show none */
    const struct ledger *ledger; /* that the stacks are of, or NULL */
    ARRAY(struct module_symbols) modules;
    json_t *known; /* by a stack's number, or an address in a module */
};

/* NULL if there is no memory. The list belongs to the namer, and is empty for an unknown stack. */
json_t *name_stack(struct stack_namer *namer, hf_stack number, struct error *error);

/* One frame, by its site or else by where it will go on, with the `start` of its function if that
 * is known. */
json_t *name_frame(struct stack_namer *namer, const struct hf_site *site, uint64_t pc,
                   struct error *error);

bool is_extension_frame(const json_t *frame);

/* The innermost frame that is; NULL if none is. */
const json_t *charged_frame(const json_t *stack);

/* The path of the first module that was wanted and not found, or was another build; or NULL. */
const char *first_missing_module(const struct stack_namer *namer);

void stack_namer_free(struct stack_namer *namer);
