/* The one error convention: a function that can fail returns false and leaves a message for the
 * user in the caller's `struct error`. Reporting an error allocates nothing. */
#pragma once

#include "base/common.h"

struct error {
    bool wrong_usage; /* the request was at fault, not the file or the machine */
    char message[1024];
};

void error_set(struct error *error, bool wrong_usage, const char *format, ...) PRINTF_LIKE(3, 4);

#define OUT_OF_MEMORY "out of memory"

/* Each is false, so that a function can end with `return fail(...)`. */
#define fail(error, ...) (error_set(error, false, __VA_ARGS__), false)
#define fail_usage(error, ...) (error_set(error, true, __VA_ARGS__), false)
#define fail_memory(error) fail(error, OUT_OF_MEMORY)

bool error_is_memory(const struct error *error);
