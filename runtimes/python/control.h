/* The thread that serves `holdfast snapshot PID`. It is stopped around a fork, so that Python does
 * not find a program with one thread to have two. The caller has the GIL. */
#pragma once

#include "python/protocol.h"

void control_start(void);

/* It lets go of the GIL meanwhile, and waits for another thread that is stopping it. */
void control_stop(void);

/* In a frozen copy, whether or not the binding was ever imported: writes the snapshot that is asked
 * for on that channel. */
void PYTHON_SERVE_COPY(int fd);
