/* The blocks that Python's allocator has handed out, among which are the objects that nothing
 * refers to. Under `--allocs` some are samples, with their stacks. */
#pragma once

#include "python/cpython.h"

void blocks_follow(void);

/* Visits those that may be objects, if blocks are followed. A large one's size is too small. False
 * without memory. */
bool blocks_visit(bool (*visit)(void *context, char *block, size_t size), void *context);
