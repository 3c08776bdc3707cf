/* One call of the library by someone else's program, which has its own locale and signals. */
#pragma once

#include "base/error.h"
#include "holdfast/heap.h"

#include <locale.h>
#include <signal.h>

struct call {
    struct error error;
    locale_t own_locale;
    locale_t callers_locale;
    sigset_t callers_signals;
};

/* Until `call_end`, numbers are read and written as in C, and a limit on file size only makes a
 * write fail. */
void call_begin(struct call *call);
void call_end(struct call *call);

/* Sets this thread's message, and returns the status. */
hf_status conclude(hf_status status, const char *message);

/* The same, with the status for the error's code. */
hf_status conclude_failure(const struct error *error);
