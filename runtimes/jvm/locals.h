/* The references in all threads' Java frames, and their names. */
#pragma once

#include "common/channel.h"
#include "jvm/jvm.h"

struct local {
    jmethodID method;
    jlong thread; /* Thread.tid */
    jlong size;
    jint depth;
    uint16_t location;
    jint slot; /* past the method's locals, it is on the operand stack */
};

struct used_method {
    jmethodID id;
    jweak class; /* the id is good while this lives */
    jint class_hash;
    size_t first_local;
};

struct locals {
    struct local *at;
    size_t count;
    size_t capacity;
    struct used_method *methods;
    size_t method_count;
    bool failed;
};

/* With the threads suspended. `virtual_threads` is a local reference to arrays, or NULL. */
bool locals_gather(struct locals *locals, jvmtiEnv *jvmti, JNIEnv *jni, jobject virtual_threads);

/* Leaves out a thread that has moved on. */
void locals_forget_thread(struct locals *locals, jlong thread);

/* Takes a while, so the threads should be running again. */
void locals_send(const struct locals *locals, jvmtiEnv *jvmti, JNIEnv *jni,
                 struct channel *channel);

void locals_free(struct locals *locals, JNIEnv *jni);
