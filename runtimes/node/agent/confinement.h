/* Keeps a copy from touching anything but its own memory and its output.
 *
 * V8 collects garbage before a snapshot, and that runs the destructors of addons' objects. In the
 * copy, one of those could delete a file or end a process that the program still uses. */
#pragma once

#include <stdbool.h>

/* In the program, before any fork. */
void confinement_prepare(void);

/* After this, a copy that waits for a thread that it does not have exits with COPY_DEADLOCKED. */
bool confine_copy(int output);
