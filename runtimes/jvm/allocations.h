/* Samples allocations, and follows the samples through weak references to see which survive. */
#pragma once

#include "common/channel.h"
#include "jvm/recorder.h"

/* Each returns why it failed, or NULL. */
const char *allocations_claim(void);
const char *allocations_start(const struct recorder *recorder);

/* Records what the collections so far have shown. */
void allocations_settle(JNIEnv *jni, const struct recorder *recorder);

/* After the last hook has left the recorder. */
void allocations_stop(JNIEnv *jni);

void JNICALL allocations_on_sample(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object,
                                   jclass class, jlong size);

/* The live samples as a dump can show them: a Java array, whose length has a fixed bound. */
struct sample_array {
    jobject array; /* a global reference to WeakReferences, so that no tool sees the samples held */
    struct listed_sample {
        hf_stack stack;
        uint64_t bytes;
    } * samples;
    size_t count;
    bool failed;
};

/* Leaves it empty on failure. */
void sample_array_make(JNIEnv *jni, struct sample_array *listed);
void sample_array_send(const struct sample_array *listed, struct channel *channel);

/* Takes it off the heap. It can still be sent, and `samples` is the caller's to free. */
void sample_array_release(JNIEnv *jni, const struct sample_array *listed);
