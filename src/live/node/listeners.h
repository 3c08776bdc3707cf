/* The TCP ports on which a process itself listens. */
#pragma once

#include "live/process.h"

#include <netinet/in.h>

struct listener {
    uint64_t inode;
    uint16_t port;
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } address; /* by which to reach it from its network namespace */
};

struct listeners {
    ARRAY(struct listener) list;
};

bool listeners_read(struct listeners *listeners, const struct process *process,
                    struct error *error);
void listeners_free(struct listeners *listeners);

bool listeners_have(const struct listeners *listeners, const struct listener *listener);
