/* The agent's part in a snapshot. It holds the threads still while the JVM dumps its heap, and then
 * sends what a dump lacks: the names of locals, and where sampled objects were made. */
#pragma once

#include "common/channel.h"
#include "jvm/jvm.h"

void snapshot_accompany(JNIEnv *jni, struct channel *channel, const char *dump_path,
                        jobject attach_thread);
