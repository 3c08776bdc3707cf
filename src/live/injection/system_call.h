/* What stopping a thread does to the system call that it is in, and how that is undone.
 *
 * Linux restarts most calls by itself, with the time that is left. But some give EINTR after any
 * stop, and a write that has begun returns early. signal(7) lists the former. */
#pragma once

#include "live/injection/address_space.h"

#include <sys/user.h>

/* How little a stop would disturb a thread, the least first. */
enum thread_state {
    THREAD_WAITS,       /* in a call that goes on exactly as it would have */
    THREAD_WAITS_TIMED, /* in a call whose timeout the kernel forgets */
    THREAD_WRITES,
    THREAD_RUNS,
    THREAD_OFF_LIMITS,
};

struct thread_sighting {
    pid_t id;
    enum thread_state state;
    double waiting_since; /* by the monotonic clock, in seconds; 0 if unknown */
    uint64_t sleeps;      /* how often it had given up the processor by then */
};

/* Looks without stopping it. */
struct thread_sighting sight_thread(const struct process *process,
                                    const struct address_space *space, pid_t thread);

/* Whether a stopped thread was waiting in a call, with no lock of the C library's. */
bool was_waiting(const struct address_space *space, const struct user_regs_struct *registers);

/* Whether it was cut short in a write, of which `rax` bytes are done. */
bool was_writing(const struct user_regs_struct *registers);

/* Whether its call has been made to fail with EINTR. */
bool was_interrupted(const struct user_regs_struct *registers);

/* Whether that call has a timeout among its arguments. */
bool has_timeout(const struct user_regs_struct *registers);

/* Has the kernel make the call again, unless a signal's handler runs first. */
void restart_call(struct user_regs_struct *registers);

/* Takes the time that has passed off the timeout. One that is given by address is written anew at
 * `scratch`, through `memory`. False if the time is not known. */
bool shorten_timeout(const struct process *process, const struct thread_sighting *sighting,
                     struct user_regs_struct *registers, int memory, uint64_t scratch);

/* Does to the registers what the kernel would, on the way out of a call that it restarts. */
void rewind_call(struct user_regs_struct *registers);
