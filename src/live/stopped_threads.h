/* Holds all of a process's threads still. It sends no signal, so neither the process nor its parent
 * can tell, and the kernel lets the threads go if we end. One thread of ours must do all of it. */
#pragma once

#include "live/process.h"

struct stopped_threads {
    ARRAY(struct stopped_thread {
        pid_t id;
        int signal; /* that it was about to take, or 0 */
    })
    threads;
};

/* `stopped` starts zeroed, and must be released even after a failure. */
bool stop_threads(struct stopped_threads *stopped, const struct process *process,
                  struct error *error);

/* The same for its first thread alone. False if that cannot be done. */
bool stop_first_thread(struct stopped_threads *stopped, const struct process *process);

void release_threads(struct stopped_threads *stopped);

/* Its general registers, as the kernel lays them out. */
bool read_registers(pid_t thread, void *registers, size_t size);
