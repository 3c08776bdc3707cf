/* Java's threads, virtual or not, as the hub's strands. */
#pragma once

#include "jvm/trace/catalog.h"

struct java_strand {
    hf_strand *strand;
    int64_t id;

    /* A virtual thread that is in the JDK's own code may be being mounted. JDK 21 would then wait
     * for ever before it gave the thread's stack. */
    bool is_mounting;

    /* For frame_sync.h. */
    bool may_be_stale;
    bool must_sync;
    hf_id in_flight; /* the exception that has just left a frame */

    uint32_t generation; /* of the rest */
    bool has_listed;
    size_t old_depth; /* frames as far in as this may be running old code */
    uint32_t tick;
    uint32_t syncs_in_tick;
    struct delegation {
        size_t depth;
        const struct called *called;
        bool is_traced; /* the constructor that it calls */
    } * delegations;
    size_t delegation_count;
    size_t delegation_capacity;

    jthread other;   /* while another thread lists its frames */
    size_t carriers; /* threads that remember it */
    struct java_strand *next;
};

struct own_strands {
    struct java_strand *platform;
    struct java_strand *virtual; /* the last that ran here */
    uint32_t generation;         /* of the recording that `platform` is for */
};

extern QUICK_THREAD_LOCAL struct own_strands own_strands;

void strands_prepare(JNIEnv *jni);

/* A local reference, to give JVMTI in place of NULL. NULL if the thread has no object yet. */
jthread strands_own_thread(JNIEnv *jni);

struct java_strand *strands_find_own(JNIEnv *jni, jlong virtual_id, uint32_t generation);

/* NULL without memory. */
static inline struct java_strand *own_strand(JNIEnv *jni, jlong virtual_id, uint32_t generation)
{
    struct java_strand *own = virtual_id ? own_strands.virtual : own_strands.platform;
    return own && (virtual_id ? own->id == virtual_id : own_strands.generation == generation)
               ? own
               : strands_find_own(jni, virtual_id, generation);
}

/* Gives entries to the frames that are running, even on threads that will report nothing more. */
void strands_seed(JNIEnv *jni);

/* Frees those that no thread remembers. */
void strands_drop_idle(void);

void JNICALL strands_on_thread_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);
