/* Threads with what they retain, and those that have the same stack taken together. */
#pragma once

#include "analysis/dominators/locator.h"
#include "languages/language.h"

struct stack_group {
    uint32_t thread; /* the member that retains most */
    uint32_t count;
    uint64_t retained;
    uint64_t most_retained; /* by one member */
    size_t first_frame;     /* in `frame_bytes` */
    struct thread_facts facts;
};

struct stacks {
    ARRAY(struct stack_group) groups; /* any that ran out of memory, then the largest first */
    u64_array frame_bytes;  /* by group and depth; the one after the last is for no frame */
    struct locator locator; /* has the threads, the frames and their locals */
};

/* Of the `chosen` threads. Virtual ones are always grouped. Platform threads, which have names of
 * their own, are if `groups_all` is set and there are more than a few alike. */
bool find_stacks(const struct interpreter *interpreter, const struct tree *tree, unsigned threads,
                 const u32_array *chosen, bool groups_all, struct stacks *stacks,
                 struct error *error);
void stacks_free(struct stacks *stacks);
