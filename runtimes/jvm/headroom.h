/* Whether the Java heap has room for what the agent is about to do.
 *
 * An allocation that fails on the agent's thread counts as the program's: it runs
 * -XX:+ExitOnOutOfMemoryError and its kin. So the agent asks here first, and asking allocates
 * nothing. Garbage counts as used, so the answer may change after a collection. */
#pragma once

#include "jvm/jvm.h"

/* For a few objects: a thread, an exception, the array of samples. */
bool heap_has_room(void);

/* For those and for the objects that the compiler has optimised away, which a walk of the stacks
 * makes the JVM allocate after all. `frames`, unless NULL, gets how many frames it allowed for. */
bool heap_has_room_for_frames(JNIEnv *jni, uint64_t *frames);
