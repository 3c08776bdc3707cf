/* Lists a JVM's platform threads, and finds where the stack of each begins.
 *
 * At a safepoint every thread has left an anchor for that. In a core, one that was running Java
 * code has not. Its registers or its stack then give the first frame that leads to the others, and
 * what lies above that is searched for words that look like references. */
#pragma once

#include "hotspot/stacks.h"

/* Of a thread of the operating system. They are matched to Java's by their stacks, since a core may
 * number them as another namespace does. */
struct thread_registers {
    struct machine_frame frame;
    uint64_t general[16];
};

struct thread_search {
    const struct thread_registers *registers;
    size_t count;
    bool first_lacked_memory; /* the first registers are those of a thread that ran out of it */
    bool may_guess;           /* otherwise a stack that cannot be walked is a failure */
};

struct guess {
    uint64_t object;
    uint32_t thread;
};

typedef LIST(struct guess) guess_list;

/* The guesses are in the order of their threads. */
bool threads_read(struct vm_stacks *stacks, const struct thread_search *search,
                  guess_list *guesses);
