/* The page of code that is injected into a running Node. Its thread connects to Holdfast, is sent
 * the agent as a descriptor unless the process has it already, and becomes the agent's thread. */
#pragma once

#include "copier/thread.h"

#include <sys/un.h>

#define NODE_LOADER_FILE "node/loader.bin"

struct node_loader {
    struct injected_thread thread;
    void (*serve)(int socket); /* if the process has the agent */
    struct sockaddr_un address;
};
