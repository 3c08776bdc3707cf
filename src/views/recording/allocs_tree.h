/* A recording's allocations as a tree. It grows from the innermost frames, since samples' stacks
 * often lack the outermost. */
#pragma once

#include "events/survival.h"
#include "views/recording/recordings.h"

/* Sets `tree`, of each class, then the methods that allocated it, and then their callers. */
bool add_allocation_tree(struct answer *answer, struct opened_recording *opened,
                         const struct survival *survival);
