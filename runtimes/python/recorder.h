/* The recording that `holdfast record` asked this process for. */
#pragma once

#include "common/settings.h"
#include "python/cpython.h"

struct recorder {
    hf_recording *recording; /* NULL if there is none, or no longer */
    struct settings settings;
    pid_t original; /* in a frozen copy, the program's process; otherwise 0 */
};

extern struct recorder recorder;

/* The id of the program's process, and so of its main thread. */
static inline pid_t program_id(void)
{
    return recorder.original ? recorder.original : getpid();
}

/* Such as "CPython 3.11.2". */
const char *runtime_name(void);

/* Writes a line to standard error. */
void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define FULL_DEPTH 128

/* Of that frame and its callers, as many as the settings ask for. Returns how many. */
size_t intern_sites(frame_t *frame, const char *(*name_of_module)(PyObject *globals),
                    struct hf_site sites[FULL_DEPTH]);

/* Those addresses, and this thread's Python frames. */
hf_stack intern_stack(void *const *addresses, size_t count);
