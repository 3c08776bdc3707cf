/* The calling thread's Java stack. The JVM takes microseconds to decode one, and native code often
 * makes several calls under the same. */
#pragma once

#include "jvm/jvm.h"

#define MOST_JAVA_FRAMES 128

/* Gives their number; they last until the thread's next call. `rest`, unless NULL, is a place on
 * the stack that is beyond the native frames and before the Java ones. `jni` may be NULL. */
jint own_java_frames(JNIEnv *jni, jint depth, const void *rest, const jvmtiFrameInfo **frames);
