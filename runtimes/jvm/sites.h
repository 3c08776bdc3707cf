/* Java's stacks, classes and threads, as a recording's numbers. */
#pragma once

#include "jvm/java_frames.h"
#include "jvm/recorder.h"

/* Of a fixed size, and freed with free(). */
struct site_cache *site_cache_create(void);

/* The calling thread's top Java frames, and its native ones from `caller` unless that is NULL. It
 * makes no JNI call for a stack that it has just been asked about. */
hf_stack intern_own_stack(JNIEnv *jni, const struct recorder *recorder, const void *caller,
                          jint depth);

hf_name intern_class(const struct recorder *recorder, jclass class);
