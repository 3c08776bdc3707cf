/* The agent's part in a snapshot: all that the JVM's own dump leaves out. See protocol.h. */
#pragma once

#include "common/channel.h"
#include "jvm/jvm.h"

void snapshot_accompany(JNIEnv *jni, struct channel *channel, const char *dump_path,
                        jobject attach_thread);
