/* `--roots` on a JVM. No JVMTI call is allowed during a collection, so the end of each wakes a
 * thread of the agent's, which reads the stacks' roots unless its pauses are over their budget. */
#pragma once

#include "jvm/recorder.h"

/* Says what went wrong, or gives NULL. */
const char *gc_listener_start(const struct recorder *recorder);

/* Returns once the last collection has been recorded. */
void gc_listener_stop(void);
