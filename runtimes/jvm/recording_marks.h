/* Ties a snapshot to the recording that is under way, if there is one: a numbered mark before and
 * after it, by which Holdfast finds the moment, and the samples that were alive then. */
#pragma once

#include "jvm/allocations.h"

#include <limits.h>

struct recording_mark {
    uint32_t generation; /* 0 if there is no recording */
    uint64_t number;
    char path[PATH_MAX];
};

struct recording_marks {
    struct recording_mark before, after;
    struct sample_array samples;
};

/* These go around the moment of the dump. In between, the heap has an array of the samples. */
void recording_marks_begin(struct recording_marks *marks, JNIEnv *jni);
void recording_marks_end(struct recording_marks *marks, JNIEnv *jni);

/* These two need no JVM. */
void recording_marks_send(const struct recording_marks *marks, struct channel *channel);
void recording_marks_free(struct recording_marks *marks);
