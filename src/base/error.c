#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local uint64_t failure_count;

void error_set(struct error *error, enum error_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->code = code;
    if (code == ERROR_MEMORY)
        note_memory_failure();
}

void note_memory_failure(void)
{
    failure_count++;
}

uint64_t memory_failures(void)
{
    return failure_count;
}

bool check_memory_held(uint64_t failures_before, struct error *error)
{
    return failure_count == failures_before || fail_memory(error);
}
