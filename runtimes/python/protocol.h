/* Between holdfast and Python's binding, over a channel. Each request follows a descriptor
 * (common/descriptor_passing.h).
 *
 *     a lifeline, then  fork        ->  forked NANOSECONDS, or failed WHY
 *     a file, then      snapshot    ->  written NANOSECONDS INTERPRETERS, or failed WHY
 *
 * After `forked`, the frozen copy has the channel, and takes one `snapshot`. So does a copy that
 * the copier has made of an unprepared process (copier/protocol.h). A copy answers `unsettled` if
 * it was made while another thread had one of the binding's locks.
 *
 * A process under `record` listens in the abstract namespace, which leaves no file behind. */
#pragma once

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#define PYTHON_FOLDER "python"
#define PYTHON_BOOT_FOLDER PYTHON_FOLDER "/boot"

/* The binding's function that serves a channel in a copy. This name and the address below have the
 * protocol's version, so a process with another release's binding counts as unprepared. */
#define PYTHON_SERVE_COPY holdfast_serve_copy_2
#define PYTHON_SERVE_COPY_NAME "holdfast_serve_copy_2"

/* The copier's answer, with the loader's reason, if the binding cannot be loaded. */
#define PYTHON_NOT_LOADED "not-loaded"

/* Returns the size of the address. */
static inline socklen_t python_address(pid_t pid, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length =
        snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "holdfast-python-2-%d", pid);
    return (socklen_t)(sizeof address->sun_family + 1 + (size_t)length);
}
