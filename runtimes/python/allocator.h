/* A hook in the allocator of Python's objects. It stays once it is in, since another may have been
 * put over it, and it says nothing after a second interpreter has been made. */
#pragma once

#include "python/cpython.h"

struct allocator_listener {
    void (*on_made)(void *block, size_t size);
    void (*on_freed)(void *block, bool is_readable); /* it is not after a realloc */
};

/* There is room for one. */
void allocator_listen(const struct allocator_listener *only_listener);
