/* Crowds: very many threads that wait at one line.
 *
 * Threads are counted by place first, which reads nothing from the file. Only those in a place
 * that has enough of them are then asked what they wait for, so the cost is linear in threads. */
#pragma once

#include "analysis/dominators/tree.h"
#include "languages/finding_rules.h"

/* What the members wait on, or the pools that they belong to. */
struct crowd_objects {
    uint32_t count;   /* of different ones */
    uint32_t example; /* the commonest, as the program knows it; NONE if there are none */
    struct field via; /* the field that holds it; its name is NULL if none was found */
};

struct crowd {
    u32_array threads;
    struct frame place; /* in the first of them */
    uint64_t retained;
    bool is_virtual;
    bool is_idle; /* nearly all wait for their pool to give them work */
    uint32_t open_pools;
    struct crowd_objects blockers;
    struct crowd_objects pools;
    u32_array positions; /* of the threads in the tree, in order */
};

typedef ARRAY(struct crowd) crowd_list;

void crowds_free(crowd_list *crowds);

/* The largest first. The interpreter must have found its owners. */
bool find_crowds(struct interpreter *interpreter, const struct tree *tree, unsigned threads,
                 crowd_list *crowds, struct error *error);

/* The frame that a programmer would look at first: the application's innermost, or else a
 * library's, or else the one at `fallback`. */
struct frame telling_frame(const struct interpreter *interpreter, uint32_t thread,
                           uint32_t fallback);
