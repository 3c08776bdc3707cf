/* Hardware watchpoints, which stop every thread of this process just after it writes an address. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WATCHPOINT_COUNT 4

/* A descriptor for each thread that there was; later ones inherit theirs. */
struct watchpoint {
    struct perf_descriptor *descriptors;
    size_t count;
};

/* `on_write` is called in a signal handler, with its `ucontext_t`, for any of the watchpoints.
 * Returns 0 or an error number. */
int watchpoint_set(struct watchpoint *watchpoint, const void *address,
                   void (*on_write)(const void *context));

/* In a forked child this leaves the parent's alone. */
void watchpoint_clear(struct watchpoint *watchpoint);
