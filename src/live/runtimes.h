/* The runtimes whose running processes Holdfast can take a snapshot of. A new one is one row in
 * runtimes.c. */
#pragma once

#include "live/snapshot_job.h"

/* What `ps` shows. Zeroed, nothing is known. */
struct runtime_facts {
    char version[32];
    uint64_t heap_used;
    bool refuses_attach;
    struct text command; /* if it has a better one than the process's arguments */
};

struct live_runtime {
    const char *name;             /* in JSON */
    const char *title;            /* in a sentence */
    const char *suffix;           /* of its snapshot's file */
    const char *companion_suffix; /* or NULL */

    /* Neither may disturb the process, and `recognises` is asked of every process by `ps`. */
    bool (*recognises)(const struct process *process);
    void (*describe)(const struct process *process, struct runtime_facts *facts); /* or NULL */

    bool (*snapshot)(const struct process *process, const struct snapshot_options *options,
                     struct snapshot_result *result, struct error *error);

    /* A full collection in the process itself; or NULL. */
    bool (*collect)(const struct process *process, struct error *error);
};

/* NULL if it is none of them. */
const struct live_runtime *runtime_of(const struct process *process);

/* Opens the process, and fails unless it is one of them. */
bool runtime_open(struct process *process, pid_t pid, const struct live_runtime **runtime,
                  struct error *error);

/* "fork", "runtime" or "core". */
const char *method_name(enum snapshot_method method);
