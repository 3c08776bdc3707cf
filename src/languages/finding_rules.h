/* What a language tells the analyses in analysis/findings, which report what a dump shows by
 * itself: that the program ran out of memory, or that its threads wait in crowds. */
#pragma once

#include "languages/language.h"

enum shortage {
    SHORT_OF_UNKNOWN,
    SHORT_OF_HEAP,
    SHORT_OF_ARRAY, /* one request was larger than all the room that was left */
    SHORT_OF_ARRAY_OR_METASPACE,
    SHORT_OF_METASPACE,
    SHORT_OF_DIRECT,
    SHORT_OF_THREADS,
};

struct out_of_memory {
    enum shortage shortage;
    uint32_t thread; /* whose error caused the dump, or NONE */
    uint32_t error;  /* otherwise an earlier error that the program has kept, or NONE */
    uint64_t limit;  /* of the heap; 0 if the dump does not tell */
};

/* What one thread waits for. The nodes are NONE where the dump does not tell. */
struct thread_wait {
    bool is_waiting;
    bool is_idle;      /* it waits for its pool to give it work */
    bool pool_is_open; /* it is known not to have been shut down */
    uint32_t blocker;  /* the lock, queue or the like, or a part of it */
    uint32_t pool;
};

/* Something that holds objects, though the dump does not record it. */
struct unrecorded {
    const char *holder;
    const char *why;
    const char *fix;
};

struct finding_rules {
    /* Leaves `found` alone if there is no sign of it. `strengths` is by node, and `live` is the
     * bytes that no collection could free. */
    bool (*read_out_of_memory)(struct interpreter *interpreter, const struct strengths *strengths,
                               uint64_t live, struct out_of_memory *found, struct error *error);

    struct thread_wait (*read_wait)(struct interpreter *interpreter, uint32_t thread);

    /* Whether a program that holds such an object means the blocker or the pool inside it. */
    bool (*is_wrapper)(const char *class_name);

    /* Whether the collector leaves such objects in the gaps that it does not close. */
    bool (*is_filler)(const char *class_name);

    /* What holds objects and is not in this dump; NULL if nothing is known to. */
    const struct unrecorded *(*missing_roots)(const struct heap *heap);

    /* Instances of this class hang from a field that no dump has, and so look like garbage. */
    const char *orphan_class;
    const struct unrecorded *orphans_holder;
};
