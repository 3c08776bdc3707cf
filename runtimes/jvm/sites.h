/* Java's stacks, classes and threads, as a recording's numbers. */
#pragma once

#include "jvm/java_frames.h"
#include "jvm/recorder.h"

/* Of a fixed size, and freed with free(). */
struct site_cache *site_cache_create(void);

/* For when a method's code has changed. */
void site_cache_clear(struct site_cache *cache);

struct hf_site site_of(JNIEnv *jni, const struct recorder *recorder, jvmtiFrameInfo frame);

/* The calling thread's top Java frames, and its native ones from `caller` unless that is NULL.
 * `jni` is NULL where no call of JNI is allowed. An exception may be pending. */
hf_stack intern_own_stack(JNIEnv *jni, const struct recorder *recorder, const void *caller,
                          jint depth);

/* A thread's Java frames alone, after the innermost few. */
hf_stack intern_callers(JNIEnv *jni, const struct recorder *recorder, jthread thread, jint skipped,
                        jint depth);

hf_name intern_class(const struct recorder *recorder, jclass class);
