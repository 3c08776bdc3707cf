/* The thread that serves `holdfast snapshot PID`. It is stopped around a fork, so that Python does
 * not find a program with one thread to have two. The caller has the GIL. */
#pragma once

void control_start(void);

/* It lets go of the GIL meanwhile, and waits for another thread that is stopping it. */
void control_stop(void);
