/* The two ways to take the snapshot of one thread's heap. */
#pragma once

#include "live/node/node_agent.h"
#include "live/snapshot_sink.h"

struct node_heap {
    struct node_agent *agent;
    pid_t thread;
    struct destination output;
    uint64_t used; /* by V8's count */

    uint64_t bytes;
    uint64_t pause; /* the longest, if there were several */
};

enum heap_outcome {
    HEAP_DONE,
    HEAP_FAILED,      /* and the command with it */
    HEAP_UNREACHABLE, /* the thread did not answer; this error and those below are clauses */
    HEAP_GONE,        /* the thread has ended */
    HEAP_NO_COPY,     /* V8 might still take it in the process */
};

/* Sets `used`. */
enum heap_outcome node_heap_measure(struct node_heap *heap, struct error *error);

enum heap_outcome node_heap_take_from_copy(struct node_heap *heap, struct error *error);

/* It pauses the thread until the snapshot is written. */
enum heap_outcome node_heap_take_in_place(struct node_heap *heap, struct error *error);
