/* A loaded class's file. JVMTI gives the names of locals only to agents that are there from the
 * start, and that keeps dead locals alive. But any agent gets the file by beginning a
 * retransformation, which it can then make fail before anything has changed. */
#pragma once

#include "jvm/jvm.h"

/* Readies an environment of the caller's own, for use on the calling thread. */
bool class_bytes_prepare(jvmtiEnv *jvmti);

/* From malloc; NULL if the class has none to give, as a hidden one has not. */
uint8_t *class_bytes_of(jvmtiEnv *jvmti, JNIEnv *jni, jclass class, size_t *size);
