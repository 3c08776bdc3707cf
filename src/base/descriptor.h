/* File descriptors that close with their scope. -1 is none. */
#pragma once

#include "base/os.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* Leaves errno alone. */
static inline void close_descriptor(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

#define SCOPED_DESCRIPTOR SCOPED(close_descriptor)
