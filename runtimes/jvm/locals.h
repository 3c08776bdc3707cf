/* The references in all threads' Java frames, for a snapshot. One walk of the roots finds each
 * one's method, location and slot, and its name then comes from the class file. */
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

/* With the threads suspended. `with_virtual` if the route to the virtual threads is marked. */
bool locals_gather(struct locals *locals, jvmtiEnv *jvmti, JNIEnv *jni, bool with_virtual);

/* Leaves out a thread that has moved on. */
void locals_forget_thread(struct locals *locals, jlong thread);

/* Takes a while, so the threads should be running again. False if they went without names. */
bool locals_send(const struct locals *locals, jvmtiEnv *jvmti, JNIEnv *jni,
                 struct channel *channel);

void locals_free(struct locals *locals, JNIEnv *jni);
