/* Charges what is left of a reference count to the extension functions that raised it.
 *
 * A count does not say whose reference it counts, but a binding's audits say how many references
 * the graph could not explain at a moment. What that rose by between two audits is charged to the
 * calls that took more than they gave back meanwhile. So a call whose reference was returned, or
 * stored in a container, is charged nothing. */
#pragma once

#include "events/ledger.h"
#include "events/stack_names.h"

/* References that one stack took or, if negative, gave back. */
struct share {
    int64_t count;
    uint64_t ticks; /* of the first */
    hf_stack stack;
    uint32_t function; /* the innermost of an extension; NONE for the interpreter */
    uint32_t call;     /* the one that the interpreter called */
    bool is_parked;    /* the function has been seen to store the pointer in a variable */
    bool is_uncertain;
};

typedef ARRAY(struct share) shares;

/* One object, from the beginning of its watch to the end. */
struct life {
    uint64_t object;
    hf_name class_name;
    int64_t count;
    bool is_polled;
    bool is_audited;
    int64_t unexplained; /* at the last audit */
    int64_t from_before; /* at the first */
    uint64_t parked;
    hf_stack deleted; /* 0 while it lives */
    bool freed_too_soon;
    shares changes; /* since the last audit */

    /* After `blame_settle`. */
    shares held;
    shares overdrawn;
};

struct interval;
struct habit;
struct stack_role;

struct blame {
    struct stack_namer *namer; /* set by the caller */
    ARRAY(struct life) lives;
    uint64_t polled_count;
    bool ends_unaudited; /* some changes came after the last audit */

    /* Of `--type`. */
    hf_name type;
    bool type_matched;
    uint64_t instances;

    struct map taken_by_stack; /* rows of `taken` */
    shares taken;

    uint64_t watch_event;
    uint64_t audit_event;
    uint64_t instances_event;
    struct map life_by_object;
    struct map role_by_stack;
    struct map function_by_name;
    ARRAY(struct stack_role) roles;
    ARRAY(struct habit) habits;
    ARRAY(struct interval) intervals;
    shares past_changes;
};

/* `blame` starts zeroed but for its namer. It drives the ledger, whose listener it becomes. */
bool blame_read(struct blame *blame, struct ledger *ledger, const struct recorded *recorded,
                struct error *error);
void blame_free(struct blame *blame);
