/* A frozen copy of the process, in which V8 takes the snapshot of the calling thread's heap. */
#pragma once

#include <sys/types.h>

/* In an interrupt. The copy writes to `output` and exits with an `enum node_copy_status`. Returns
 * its id, or -1 with errno. */
pid_t copy_begin(int output, int lifeline);
