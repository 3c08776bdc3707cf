/* Which hooks a method gets, and where. */
#pragma once

#include "common/settings.h"
#include "jvm/bytecode/uses.h"

/* Which of the added handlers, that report an unwind, may cover an instruction. The verifier wants
 * one kind while `this` is unready, another once it is ready, and lets neither cover the change. */
enum cover { COVER_READY, COVER_UNREADY, COVER_NONE };

#define NO_SITE (-1)

struct step {
    int32_t site; /* its place among the instructions that hooks name */
    enum cover cover;
    enum use use; /* of a watched field that it reads */
    bool catches;
    bool moves;
    bool may_throw; /* it first notes its site in a local */
    bool branches;
    bool invokes;
    bool accesses;
    bool is_watched;
    bool hides_holder; /* which is unready, so that it cannot be passed */
    bool has_frame;    /* in the stack map; looked for only where it matters */
    bool delegates;
    /* A handler covers its own beginning. A hook there that threw would loop for ever, and the JIT
     * would refuse the method; so its hooks are put off until the last such instruction is done. */
    bool is_quiet;
};

struct plan {
    const struct code *code;
    uint32_t traced; /* settings.h's bits */
    struct step *steps;
    uint32_t site_count;
    uint32_t number; /* that the hooks are given */
};

/* A read that adds to the field's collection, or may, counts as a write. */
struct watcher {
    bool (*watches)(void *context, const struct reference *field, bool is_write);
    void *context;
};

/* It must be freed even after a failure. */
bool plan_make(struct plan *plan, const struct code *code, uint32_t traced, struct watcher watcher);
void plan_free(struct plan *plan);
