/* The JVM's one recording, which hooks on any thread may be using when it is stopped. */
#pragma once

#include "common/settings.h"
#include "jvm/jvm.h"

struct site_cache;

struct recorder {
    hf_recording *recording;
    struct settings settings; /* without the output */
    uint32_t generation;      /* tells what is remembered of this recording from an earlier one's */
    struct site_cache *sites;
};

/* Returns why it failed, or NULL. */
const char *recorder_start(JNIEnv *jni, const struct settings *settings);

/* Leaves the JVM as it was. */
void recorder_stop(JNIEnv *jni);

void recorder_finish_at_exit(JNIEnv *jni);

/* NULL if there is no recording. Otherwise it lasts until `recorder_leave`. */
const struct recorder *recorder_enter(void);
void recorder_leave(const struct recorder *const *entered);

#define USING_RECORDER(name) SCOPED(recorder_leave) const struct recorder *name = recorder_enter()
