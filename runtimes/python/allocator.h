/* Hooks in Python's allocator. They stay once they are in, since another hook may have been put
 * over them, and they say nothing after a second interpreter has been made. */
#pragma once

#include "python/cpython.h"

struct allocator_listener {
    /* `is_for_object` if it came from PyObject_Malloc, as every object and some buffers do. */
    void (*on_made)(void *block, size_t size, bool is_for_object);
    void (*on_freed)(void *block, bool is_readable); /* it is not after a realloc */
    bool wants_buffers;                              /* from PyMem_Malloc too */
};

/* There is room for two. */
void allocator_listen(const struct allocator_listener *listener);

/* Whether the listeners have heard of everything so far. */
bool allocator_is_heard(void);
