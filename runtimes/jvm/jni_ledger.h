/* `--refs` on a JVM. Hooks in JNI's function table write a ledger entry, with its stack, whenever
 * native code takes or releases a global reference or pins an array or string. */
#pragma once

#include "jvm/recorder.h"

/* Before the recorder is open to hooks. Returns why it failed, or NULL. */
const char *jni_ledger_start(JNIEnv *jni, const struct recorder *recorder);

/* After the last hook has left the recorder. */
void jni_ledger_stop(JNIEnv *jni);
