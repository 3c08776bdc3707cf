/* The references in all threads' frames, read in a pause of their own and named afterwards. An
 * object's address is not to be had, so it gets a tag that stands for it. */
#pragma once

#include "jvm/recorder.h"

struct stack_root;
struct known_name;

/* It starts zeroed but for the first two. */
struct stack_roots {
    const struct recorder *recorder;
    JNIEnv *jni;

    jvmtiEnv *tags;
    jlong last_tag;
    jlong first_tag; /* of this environment */
    struct stack_root *at;
    size_t count;
    size_t capacity;
    uint64_t unscanned;
    const _Atomic uint64_t *collection_count;
    uint64_t collection;

    jvmtiEnv *class_files;
    struct known_name *variables;
    struct known_name *threads;
};

/* Returns the seconds that it took. `*collection` gets what the count was in the pause. */
double stack_roots_read(struct stack_roots *roots, const _Atomic uint64_t *collection_count,
                        uint64_t *collection);

/* The rest of a collection that has been begun. */
void stack_roots_record(struct stack_roots *roots, hf_roots *ring);

void stack_roots_free(struct stack_roots *roots);
