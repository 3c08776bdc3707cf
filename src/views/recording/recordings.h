/* What the views of a recording's events have in common. */
#pragma once

#include "events/stack_names.h"
#include "views/view.h"

/* Must not be moved while it is open. */
struct opened_recording {
    struct recorded recorded;
    struct stack_namer namer;
};

/* Opens the answer's file, and warns of what the recording has lost. `opened` starts zeroed. */
bool open_recording(struct answer *answer, struct opened_recording *opened);
void close_recording(struct opened_recording *opened);

bool set_stack(struct answer *answer, struct opened_recording *opened, json_t *row, const char *key,
               hf_stack stack);

/* Of modules that named stacks needed and that were not found. */
bool warn_of_missing_modules(struct answer *answer, const struct opened_recording *opened);

/* Tells apart the places that frames have. The frame may be NULL. */
uint64_t place_key(const json_t *frame);
