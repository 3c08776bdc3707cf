/* Starts and stops what a JVM's recording was asked for: the reference ledger, samples of
 * allocations, the trace and the roots. They all use recorder.h, and only this knows them all. */
#pragma once

#include "common/settings.h"
#include "jvm/jvm.h"

/* Returns why it failed, or NULL. */
const char *features_start(JNIEnv *jni, const struct settings *settings);

/* Leaves the JVM as it was. */
void features_stop(JNIEnv *jni);

void features_finish_at_exit(JNIEnv *jni);
