/* Has a Python that was started with nothing of ours fork a frozen copy: see copier/protocol.h. */
#pragma once

#include "live/process_image.h"
#include "live/snapshot_job.h"

/* The wait for the GIL, which the two ways of asking for a copy share. */
struct gil_wait {
    const struct process *process;
    const struct snapshot_options *options;
    double start; /* 0 before the first call */
    bool has_told;
};

/* For a loop: shows what is being waited for, and fails when that has taken too long. */
bool keep_waiting_for_gil(struct gil_wait *wait, struct error *error);

/* Our ends of a copy's sockets. */
struct python_copy {
    int lifeline;
    int channel;
    uint64_t pause;
};

/* `serve` is the address of the binding's function for copies, if the process has it. */
bool copier_make_copy(const struct process *process, const struct process_image *image,
                      const struct snapshot_options *options, uint64_t serve,
                      struct python_copy *copy, struct error *error);
