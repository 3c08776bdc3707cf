/* The JVM's primitive types. Recordings have them too, since the bindings' API is JVMTI's. */
#pragma once

#include "heap/inspector.h"

/* In the order in which HPROF and PHD number them. */
extern const struct value_type JVM_PRIMITIVES[8];

#define JVM_CHAR (&JVM_PRIMITIVES[1])
#define JVM_BYTE (&JVM_PRIMITIVES[4])
#define JVM_INT (&JVM_PRIMITIVES[6])
#define JVM_LONG (&JVM_PRIMITIVES[7])

/* By its letter in a signature, which is also its hf_type; NULL if there is none. */
const struct value_type *jvm_primitive(uint64_t letter);
