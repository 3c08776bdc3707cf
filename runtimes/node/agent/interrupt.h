/* Runs a function on a thread that runs JavaScript, at a moment when its heap is at rest. */
#pragma once

#include "node/agent/environments.h"
#include "node/protocol.h"

/* Returns NODE_DONE once the function has returned, or else why it will never be called. It gives
 * up early if `socket` closes. */
enum node_verb run_on_thread(const struct memory_reader *reader, int socket, pid_t thread,
                             void (*function)(void *), void *context);
