/* The blocks that Python's allocator has handed out, among which are the objects that nothing
 * refers to. Small ones are read from pymalloc's pools when they are wanted, so only arenas and
 * large blocks cost anything meanwhile. */
#pragma once

#include "python/cpython.h"

void blocks_follow(void);

/* In a frozen copy: finds them, if they have not been followed. */
void blocks_search(void);

/* In a frozen copy: false if another thread was changing the tables at the fork. */
bool blocks_are_at_rest(void);

/* Whether the allocator was pymalloc, with no hooks, when blocks began to be followed. */
bool python_has_pools(void);

/* Visits the blocks, if they are known. A small one's size is rounded up to 16. The visitor must
 * not allocate from Python. */
void blocks_visit(void (*visit)(void *context, char *block, size_t size), void *context);
