/* A frozen copy of the calling process, in which a snapshot can be taken while the program runs on.
 *
 * The copy must never harm the program. It runs nobody's fork or signal handlers, keeps none of the
 * program's descriptors, yields the processor, is the first choice of the out-of-memory killer,
 * writes no core file, and ends without a signal to its parent.
 *
 * Its lifeline is a connected Unix stream socket that carries nothing else. The copy sends one byte
 * on it, by which Holdfast learns its process id, and the kernel kills the copy when the other end
 * is closed. live/frozen_copy.h is that other end. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#define FROZEN_COPY_NAME "holdfast-copy"
/* A tenth of a busy thread's share. With less, a copy would live for minutes on a machine with no
 * idle core, while the program's writes cost ever more memory. */
#define FROZEN_COPY_NICENESS 10

/* Returns 0 in the copy, which has only the calling thread, the lifeline and `kept` (-1 for none),
 * and must end with `frozen_copy_exit`. Returns -1 with errno if the fork is refused. The C library
 * does not know of the fork, so any lock that another thread held stays locked in the copy. */
pid_t frozen_copy_fork(int lifeline, int kept);

/* The second half of that, for a copy that has been made in another way. */
void frozen_copy_isolate(int lifeline, int kept);

/* The two steps of that, for a copy that gets its lifeline later. Either descriptor may be -1. */
void frozen_copy_stand_aside(int kept, int also_kept);
void frozen_copy_hold_lifeline(int lifeline);

_Noreturn void frozen_copy_exit(int status);

/* Waits for the copy to end, so that it leaves no zombie. Any thread of the parent may. Returns
 * its status as waitpid gives it, or -1 if another has taken that. */
int frozen_copy_reap(pid_t copy);
