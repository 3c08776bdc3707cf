/* The recording that `holdfast record` asked this process for. */
#pragma once

#include "common/settings.h"
#include "python/cpython.h"

struct recorder {
    hf_recording *recording; /* NULL if there is none, or no longer */
    struct settings settings;
};

extern struct recorder recorder;

/* Such as "CPython 3.11.2". */
const char *runtime_name(void);

/* Writes a line to standard error. */
void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Those addresses, and this thread's Python frames. */
hf_stack intern_stack(void *const *addresses, size_t count);
