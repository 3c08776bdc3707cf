/* A method's new instructions: its own, with calls to the hooks between them.
 *
 * Hooks are given a jump's operands and work out where it goes, so the new code has no new paths
 * but for its handlers and its widened jumps. Values wait in locals beyond the method's own, and
 * never across a stack map frame; but for the site that may throw, which every frame gains. */
#pragma once

#include "jvm/bytecode/hook_class.h"
#include "jvm/bytecode/plan.h"

/* Of an instruction, in the new code. Hooks that were put off lie between the first two. */
struct placement {
    uint32_t boundary; /* for handlers' ranges */
    uint32_t start;    /* for jumps and frames */
    uint32_t own;      /* the instruction itself, after its hooks */
    bool is_far;       /* a jump that has to be wide */
};

struct weave {
    const struct plan *plan;
    struct pool *pool;
    uint32_t longest_jump;
    struct bytes out;
    struct placement *placements;   /* with one for the end */
    uint32_t unwinders[COVER_NONE]; /* where each added handler is, or 0 */
    uint32_t max_stack;
    uint32_t max_locals;
    uint32_t hooks[HOOK_COUNT]; /* their constants, once used */
    bool has_moved;             /* something, since the round before */
};

/* The local that has the site which may throw. */
static inline uint32_t site_slot(const struct plan *plan)
{
    return plan->code->max_locals;
}

/* Needs the first three members, and must be freed. False without memory. */
bool weave_code(struct weave *weave);
void weave_free(struct weave *weave);
