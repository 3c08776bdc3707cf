/* The threads that take from a queue, and what they are doing instead. */
#pragma once

#include "languages/java/causes/detectors.h"

bool is_queue(struct inspector *inspector, uint32_t node);

/* Whether a thread waits, sleeps, is blocked, or is in a native call such as a read. */
bool is_stalled(struct inspector *inspector, uint32_t thread);

/* The depth of the thread's innermost frame in that method; NONE if it has none. */
uint32_t depth_of_call(const struct heap *heap, uint32_t thread, const char *class_name,
                       const char *method);

/* Adds the stalled threads that take from the queue that the step leads to. */
bool find_stalled_consumers(struct namer *namer, const struct step *queue, u32_array *threads);

/* `thread "a" is waiting in A.f (A.java:1), called from ...`, for the place where most are. */
void add_whereabouts(struct interpreter *interpreter, const u32_array *threads, struct text *text);
