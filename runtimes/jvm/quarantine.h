/* Keeps the handles of recently deleted references from being given out again.
 *
 * The JVM reuses a handle at once. Code that deletes one twice then deletes another owner's
 * reference, which looks like any other delete. So when a handle comes back too soon, a harmless
 * reference takes its place for a while, and a second delete of it is plain to see. */
#pragma once

#include "jvm/jvm.h"

/* The two halves of JNI for one kind of reference. */
struct reference_functions {
    jobject (*create)(JNIEnv *jni, jobject object);
    void (*destroy)(JNIEnv *jni, jobject handle);
};

#define QUARANTINE_SIZE 2048

struct quarantine {
    struct reference_functions real;
    jobject filler;         /* what the harmless references refer to */
    _Atomic bool has_freed; /* since the last creation, so the next handle is likely to be that */
    _Atomic uintptr_t slots[QUARANTINE_SIZE];
};

jobject quarantine_create(struct quarantine *quarantine, JNIEnv *jni, jobject object);

/* Does nothing if the handle was deleted already. */
void quarantine_destroy(struct quarantine *quarantine, JNIEnv *jni, jobject handle);

/* No other call may be under way. */
void quarantine_empty(struct quarantine *quarantine, JNIEnv *jni);
