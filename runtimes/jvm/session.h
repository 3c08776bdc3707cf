/* One connection from holdfast: see protocol.h. */
#pragma once

#include <stdbool.h>

/* On the JVM's attach thread, which it leaves free for holdfast's further commands. */
bool session_start(const char *socket_path);
