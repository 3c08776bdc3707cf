/* The two ways to get the agent into a running Node. Each has it connect to our socket. */
#pragma once

#include "live/shared_folder.h"
#include "live/snapshot_job.h"

struct agent_loading {
    const struct process *process;
    const struct snapshot_options *options;
    struct shared_folder *folder;
    char socket_path[PATH_MAX];

    int library;          /* unless it is -1, to be sent on the connection first */
    unsigned opened_port; /* if the inspector had to be opened for a moment */
    bool is_forbidden;    /* its seccomp filter would kill it for running the agent */
};

/* It runs no JavaScript, and needs no port and no file that the process can execute. */
bool load_by_tracing(struct agent_loading *loading, struct error *error);

/* Its failures are clauses. */
bool load_by_inspector(struct agent_loading *loading, struct error *error);
