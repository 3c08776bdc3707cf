/* File descriptors that close with their scope. -1 is none. */
#pragma once

#include "base/common.h"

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

struct short_path {
    char text[NAME_MAX + 32];
};

/* To a file in an open folder, wherever that is, for calls that take no descriptor. With a NULL
 * name it is the open file itself. */
static inline struct short_path path_through(int fd, const char *name)
{
    struct short_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d%s%.*s", fd, name ? "/" : "", NAME_MAX,
             name ? name : "");
    return path;
}
