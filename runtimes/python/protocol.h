/* Between holdfast and a Python process that it records, over a channel:
 *
 *     snapshot PATH    ->    written NANOSECONDS, or failed WHY
 *
 * The process listens in the abstract namespace, which leaves no file behind. */
#pragma once

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#define PYTHON_FOLDER "python"
#define PYTHON_BOOT_FOLDER PYTHON_FOLDER "/boot"

/* Returns the size of the address. */
static inline socklen_t python_address(pid_t pid, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length =
        snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "holdfast-python-%d", pid);
    return (socklen_t)(sizeof address->sun_family + 1 + (size_t)length);
}
