/* Runs a program as our child, so that whoever started us can treat us as that program.
 *
 * It starts with the signal dispositions, mask and descriptors that we were started with, and we
 * let go of those descriptors, so that its closing one is seen at the other end. A signal that is
 * sent to us is passed on; we stop when it stops; and if a signal ends it, the same ends us at our
 * exit. SIGKILL cannot be passed on, so the kernel is asked to kill it when we die.
 *
 * It stays in our process group, which keeps the terminal and pipelines working. So a signal for
 * the whole group, such as Ctrl-C, has reached it already and must not be passed on. Nothing in a
 * signal says how it was addressed: see signal_witness.h. */
#pragma once

#include "base/error.h"

struct child_program {
    char *const *words;
    bool shares_output;          /* we are going to write to standard output too */
    void (*tick)(void *context); /* called several times a second while it runs */
    void *context;
};

/* Returns when it has ended, with its status as a shell gives it. This takes over the signals and
 * descriptors of the process for good, so it is for a command's last act. */
bool child_program_run(const struct child_program *program, int *status, struct error *error);
