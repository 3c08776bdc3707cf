/* Serves one connection from holdfast, for a snapshot or a recording, on a thread of the agent's.
 * The messages are in protocol.h. */
#pragma once

#include <stdbool.h>

/* On the JVM's attach thread, which it leaves free for holdfast's further commands. */
bool session_start(const char *socket_path);
