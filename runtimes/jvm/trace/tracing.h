/* Tracing a JVM by rewriting the methods that were chosen. The steps come in this order, and the
 * last two are good after any failure. Each that can fail returns why, or NULL.
 *
 * Limits, beyond those in the manual:
 * - Left alone: methods that would pass 64 KiB, or have thousands of both locals and branches;
 *   Object's constructor; what mounts a virtual thread; classes whose loader hides java.lang.
 * - A hook on a branch on an object that is not yet constructed fails the verifier. javac never
 *   writes such a branch.
 * - A name with characters past U+FFFF matches only by `*`.
 * - Before JDK 25, a watched field has no stack where the JDK's code uses it on a virtual thread.
 * - Watched strings take at most 4 MiB in all. Without `fields`, a returned object is only null or
 *   not. */
#pragma once

#include "jvm/recorder.h"

/* Rewrites what is loaded, and from now on what loads. The hooks are silent. */
const char *tracing_prepare(JNIEnv *jni, const struct recorder *recorder);

const char *tracing_start(JNIEnv *jni, const struct recorder *recorder);

/* Silences the hooks, and ends the open frames. */
void tracing_end(JNIEnv *jni);

/* Gives the classes their own code again. */
void tracing_undo(JNIEnv *jni);

/* So far, in the recording under way. The second is a pattern or field, or else empty. */
uint32_t tracing_method_count(void);
const char *tracing_unmatched(void);
