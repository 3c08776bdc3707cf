/* A snapshot from a frozen copy of the JVM. The program stops only for the fork, and nothing is put
 * on its heap or asked of its threads: the copy reads all that it needs from its own memory. */
#pragma once

#include "common/channel.h"
#include "jvm/jvm.h"

/* On the attach thread. It takes over the descriptors and `channel`, which is from malloc. */
void frozen_dump_start(JNIEnv *jni, struct channel *channel, int lifeline, int stream);
