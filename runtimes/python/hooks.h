/* Threads' profile and trace functions. One that the program has set is left alone. */
#pragma once

#include "python/cpython.h"

/* For every thread, and those that `threading` starts later. NULL takes it out. False if some
 * thread has a function of the program's, or if the program took out this thread's trace function.
 */
bool hooks_set_profile(Py_tracefunc function);
bool hooks_set_trace(Py_tracefunc function);

/* Work that cannot be done in the middle of an instruction. `prepare` runs soon; if it gives true,
 * `finish` runs when the frames' stacks can be read, which is by the next line. */
struct errand {
    bool (*prepare)(void);
    void (*finish)(void);
};

/* There is one. It may be asked for from the allocator, or at a watchpoint. */
void hooks_run_soon(const struct errand *errand);
