/* Between a binding and the library of runtimes/malloc, which is preloaded to stand before the C
 * library's malloc. It passes every call on, and tells a listener of a few. */
#pragma once

#include "common/address_filter.h"

#define INTERPOSER_FILE "libholdfast-malloc.so"
#define INTERPOSER_SYMBOL "holdfast_interposer_1"

/* Any thread may call these, and is muted meanwhile. */
struct malloc_listener {
    /* The thread has allocated more than was left, which is negative now, and starts as 0. `old` is
     * what realloc was given. */
    void (*on_due)(void *block, size_t size, const void *old, const void *caller,
                   int64_t *bytes_left);
    void (*on_freed)(const void *block); /* of those that pass the filter */
    const uint8_t *filter;
};

struct interposer {
    void (*listen)(const struct malloc_listener *listener); /* which lasts; NULL to stop */
    void (*mute)(int change); /* 1, and later -1: this thread's calls between them go unheard */
};
