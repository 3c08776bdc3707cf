/* The one error convention: a function that can fail returns false and leaves a code and a message
 * in the caller's `struct error`. The message is for the user, and only the code is for programs:
 * it gives the exit status, the HTTP status and the C API's result. Reporting an error allocates
 * nothing. */
#pragma once

#include "base/common.h"

enum error_code {
    ERROR_FAILED,    /* the input is corrupt, or has no answer to the question */
    ERROR_USAGE,     /* the request was at fault, not the file or the machine */
    ERROR_NOT_FOUND, /* the request names an object or a class that the heap lacks */
    ERROR_IO,        /* the input cannot be read, or has changed */
    ERROR_MEMORY,
    ERROR_CANCELLED,
};

struct error {
    enum error_code code;
    char message[1024];
};

void error_set(struct error *error, enum error_code code, const char *format, ...)
    PRINTF_LIKE(3, 4);

#define OUT_OF_MEMORY "out of memory"

/* Each is false, so that a function can end with `return fail(...)`. */
#define fail_as(error, code, ...) (error_set(error, code, __VA_ARGS__), false)
#define fail(error, ...) fail_as(error, ERROR_FAILED, __VA_ARGS__)
#define fail_usage(error, ...) fail_as(error, ERROR_USAGE, __VA_ARGS__)
#define fail_memory(error) fail_as(error, ERROR_MEMORY, OUT_OF_MEMORY)

static inline bool error_is_memory(const struct error *error)
{
    return error->code == ERROR_MEMORY;
}

/* Some failures to get memory are passed over, as where a name or an optional member is only left
 * out. So all are counted, and a piece of work fails at its end if the count rose meanwhile. Each
 * thread has its own count, to which a parallel loop adds its helpers', so one request's failure is
 * not another's. Setting ERROR_MEMORY counts one. */
void note_memory_failure(void);
uint64_t memory_failures(void);
bool check_memory_held(uint64_t failures_before, struct error *error);
