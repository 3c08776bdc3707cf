/* Finds the node::Environment of a thread that runs JavaScript.
 *
 * Node has no call that lists them, and the layout of its classes differs between builds. So they
 * are recognised by their tables of virtual methods, among the pointers in places that are known
 * to hold one. Every read is made by the kernel, so a word that is no pointer does no harm. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct memory_reader {
    int pipe[2];
};

bool memory_reader_open(struct memory_reader *reader);
void memory_reader_close(struct memory_reader *reader);

/* NULL if the thread has none, or has begun to shut it down. Only while the thread is held still
 * is the answer sure to stay true. */
void *environment_of(const struct memory_reader *reader, pid_t thread);
