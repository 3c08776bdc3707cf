/* Hooks in JNI's function table, which keep the ledger of global references and pinned buffers. */
#pragma once

#include "jvm/recorder.h"

/* Before the recorder is open to hooks. Returns why it failed, or NULL. */
const char *references_start(JNIEnv *jni, const struct recorder *recorder);

/* After the last hook has left the recorder. */
void references_stop(JNIEnv *jni);
