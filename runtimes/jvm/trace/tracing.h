/* Tracing a JVM by rewriting the methods that were chosen. The steps come in this order, and the
 * last two are good after any failure. Each that can fail returns why, or NULL. */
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
