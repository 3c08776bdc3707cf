/* The JVM as the agent's files share it, and the parts of JVMTI that older headers lack. */
#pragma once

#include "common/macros.h"

#include <holdfast/probe.h>
#include <jvmti.h>
#include <stdlib.h>

#define FIRST_WITH_VIRTUAL_THREADS 21

typedef void (*any_function)(void);

struct jvm {
    JavaVM *vm;
    jvmtiEnv *jvmti; /* the one that lasts */
    int version;     /* 8, 17, 25 */
    _Atomic bool has_been_attached;
    /* JNI as it was before any hook, so that the agent's own references are not in the ledger. */
    const struct JNINativeInterface_ *plain;
};

extern struct jvm jvm;

/* A new environment, which comes after those of all other agents. NULL on failure. */
jvmtiEnv *jvm_new_environment(void);

/* Once the JVM is live. Sets `plain`. */
bool jvm_prepare(void);

/* Runs `work` on a daemon thread of its own; with a NULL `jni` if the JVM would not have that. */
bool jvm_start_thread(const char *name, void (*work)(JNIEnv *jni, void *argument), void *argument);

/* Whether the call before it threw; the exception is dropped. */
bool jvm_threw(JNIEnv *jni);

/* For a frame in which JVMTI has given many local references, or a callback's inside such a frame.
 * -Xcheck:jni would complain of them at the next call. */
void jvm_allow_references(JNIEnv *jni);

void jvm_free(void *memory);

/* For SCOPED, on a pointer to what JVMTI allocated. */
void jvm_release(void *address_of_pointer);

#define LONGEST_CLASS_NAME 1024

/* As in source: `java.lang.String`, `int[]`. Empty on failure. */
void jvm_class_name(jclass class, char name[LONGEST_CLASS_NAME]);

/* HF_UNKNOWN if the class has no line numbers. */
int32_t jvm_line_at(jmethodID method, jlocation location);

bool jvm_add_virtual_thread_capability(jvmtiEnv *jvmti);

/* True too if JNI cannot be asked: `jni` is NULL, or an exception is pending. */
bool jvm_may_be_on_virtual_thread(JNIEnv *jni);

bool jvm_suspend_virtual_threads(jvmtiEnv *jvmti);
void jvm_resume_virtual_threads(jvmtiEnv *jvmti);

/* Makes room for one more item in an array from malloc. */
bool make_room(void *address_of_items, size_t count, size_t *capacity, size_t item_size);
