/* Has the JVM's classes rewritten as the selection says, and restored. */
#pragma once

#include "jvm/jvm.h"

void JNICALL transformer_on_class_file(jvmtiEnv *jvmti, JNIEnv *jni, jclass redefined,
                                       jobject loader, const char *name, jobject domain, jint size,
                                       const unsigned char *bytes, jint *new_size,
                                       unsigned char **new_bytes);

bool transformer_start(JNIEnv *jni);

/* Rewrites the stale classes again. */
void transformer_refresh(JNIEnv *jni);

void transformer_stop(JNIEnv *jni);
