/* What the views of a recording's events have in common. */
#pragma once

#include "events/allocation_samples.h"
#include "events/stack_names.h"
#include "views/view.h"

/* Must not be moved while it is open. */
struct opened_recording {
    const char *symbols; /* set before opening: a folder with native libraries, or NULL */
    struct recorded recorded;
    struct stack_namer namer;
};

/* Opens the answer's file, and warns of what the recording has lost. */
bool open_recording(struct answer *answer, struct opened_recording *opened);
void close_recording(struct opened_recording *opened);

#define SYMBOLS_OPTION(owner)                                                          \
    {                                                                                  \
        "symbols", "FOLDER", "look for native libraries here too, by path or by name", \
            AS_PATH(owner, symbols)                                                    \
    }

bool set_stack(struct answer *answer, struct opened_recording *opened, json_t *row, const char *key,
               hf_stack stack);

/* Of modules that named stacks needed and that were not found. */
bool warn_of_missing_modules(struct answer *answer, const struct opened_recording *opened);

/* Tells apart the places that frames have. The frame may be NULL. */
uint64_t place_key(const json_t *frame);

/* Fails unless the recording has allocations, and warns of what makes the figures too low. */
bool read_survival(struct answer *answer, const struct opened_recording *opened,
                   struct survival *survival);
