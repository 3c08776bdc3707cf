/* A thread of another process, stopped by ptrace and made to work for us.
 *
 * Before anything is changed, all of its state is written on its stack as a signal frame, and from
 * then on everything that it is made to do ends in rt_sigreturn. So if the tracer dies at any
 * point, the thread finishes the step and returns to where it was.
 *
 * A tracer that lives catches each rt_sigreturn, and turns it into the next step. At the end it
 * puts the registers back itself, since rt_sigreturn would make the kernel forget how long a sleep
 * has left, and would let a signal pass without ending the wait. */
#pragma once

#include "live/injection/address_space.h"

#include <sys/user.h>

/* It needs so much stack, for its saved state and for the C library's functions. */
#define BORROWED_STACK_SIZE (32 * KIB)

struct borrowed_thread {
    /* The caller sets these. */
    pid_t id;
    int memory;
    const struct address_space *space;

    struct user_regs_struct registers; /* with which it will go on; may change until it is saved */
    uint64_t blocked_signals;
    int signal;     /* that it was about to be given when it stopped, or 0 */
    bool is_halted; /* with its whole process, as by SIGSTOP */

    uint64_t frame; /* 0 until it is saved */
    size_t extended_size;
    _Alignas(64) uint8_t extended[16 * KIB]; /* the vector registers, as XSAVE has them */
};

/* False leaves the cause in errno. */
bool thread_stop(struct borrowed_thread *thread);

/* Sixteen bytes of its stack that are free until a signal's handler runs. */
uint64_t thread_scratch(const struct borrowed_thread *thread);

/* Writes the signal frame. After any failure from here on, only `thread_release` is of use. */
bool thread_save(struct borrowed_thread *thread);

/* These need it saved. The result is the kernel's own, so a failure is a negative errno. */
bool thread_map(struct borrowed_thread *thread, uint64_t address, uint64_t size, int protection,
                int64_t *result);
bool thread_call(struct borrowed_thread *thread, uint64_t function, uint64_t argument,
                 int *failure);

/* Has it write the rest of what it was cut short in, and return the sum. It needs no release then.
 */
bool thread_finish_write(struct borrowed_thread *thread);

void thread_release(struct borrowed_thread *thread);
