#include "base/error.h"

#include "base/memory_failures.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(struct error *error, bool wrong_usage, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    if (error_is_memory(error))
        note_memory_failure();
    error->wrong_usage = wrong_usage;
}

bool error_is_memory(const struct error *error)
{
    return strncmp(error->message, OUT_OF_MEMORY, strlen(OUT_OF_MEMORY)) == 0;
}
