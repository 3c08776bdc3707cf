/* Holds the program's threads still, so that a walk of their stacks and a dump see the same. */
#pragma once

#include "jvm/locals.h"

struct suspension {
    jvmtiEnv *jvmti;
    JNIEnv *jni;
    jweak *threads; /* weak, so as not to be in the dump; NULL once one is resumed */
    size_t count;
    size_t capacity;
    bool has_virtual;
};

/* All but the calling thread and `spared`. End it even after a failure. */
bool suspension_begin(struct suspension *suspension, jobject spared, bool with_virtual);

/* Resumes the threads that are running native code, and returns how many. One of them may be in a
 * critical region, which some collectors wait for before they dump. */
size_t suspension_resume_native(struct suspension *suspension, struct locals *locals);

void suspension_end(struct suspension *suspension);
