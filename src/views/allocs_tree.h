/* A recording's allocations as a tree of calls, outermost first. */
#pragma once

#include "events/survival.h"
#include "views/recordings.h"

/* Sets `tree`, whose leaves are the classes that were allocated. */
bool add_allocation_tree(struct answer *answer, struct opened_recording *opened,
                         const struct survival *survival);
