/* Reading the public structs that begin with their size, from callers older or newer than us. */
#pragma once

#include "base/common.h"
#include "holdfast/walk.h"

#include <string.h>

/* No struct will grow this far, so a larger size is an uninitialised one. */
#define LARGEST_SIZED_STRUCT 4096

/* 0 if the struct is missing or its size is no struct's. */
static inline size_t sized_size(const void *given)
{
    size_t size = given ? *(const size_t *)given : 0;
    return size % sizeof size == 0 && size <= LARGEST_SIZED_STRUCT ? size : 0;
}

/* Copies the members that both have. Each keeps its own size, and `to` its other members. */
static inline bool sized_copy(void *to, const void *from)
{
    size_t shared = MIN(sized_size(to), sized_size(from));
    if (shared)
        memcpy((size_t *)to + 1, (const size_t *)from + 1, shared - sizeof shared);
    return shared != 0;
}

/* `ours` holds its size and the defaults. An option that we lack is refused, unless it is zero. */
static inline hf_status sized_read_options(void *ours, const void *given)
{
    if (!sized_copy(ours, given))
        return HF_BAD_ARGUMENT;
    for (size_t at = sized_size(ours); at < sized_size(given); at++)
        if (((const char *)given)[at])
            return HF_UNSUPPORTED;
    return HF_OK;
}
