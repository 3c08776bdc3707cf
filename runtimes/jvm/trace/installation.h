/* Puts the hooks' class in the JVM. */
#pragma once

#include "jvm/jvm.h"

void JNICALL hooks_on_class_prepare(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class);

bool hooks_install(JNIEnv *jni);

/* Whether the loader's classes could call them. The first time, this asks the loader. */
bool hooks_are_visible(JNIEnv *jni, jobject loader);
