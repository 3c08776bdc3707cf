/* What stands behind a heap from hf_open(). */
#pragma once

#include "api/call.h"
#include "command/asking.h"
#include "snapshot/walkable.h"

struct dump {
    struct walkable walkable; /* first, as it is the binding's context */
    struct opened_input input;
    struct request opened; /* the file, and the options that it was opened with */
    char *path;
    char *mapping;

    pthread_mutex_t lock; /* over the snapshot's interpreter and all that is built on demand */
    u32_array positions;  /* in the tree, by node, plus one; empty until wanted */
};

/* Concludes the call unless it gives HF_OK. */
hf_status dump_of(hf_heap *heap, bool arguments_are_good, struct dump **dump);
