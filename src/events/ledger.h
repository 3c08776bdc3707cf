/* Balances a recording's reference ledger, an event at a time. Its memory grows with the references
 * that are held at once, not with the events. */
#pragma once

#include "formats/recording/recorded.h"

/* A reference that has been taken and not given back. */
struct hold {
    uint64_t handle;
    uint64_t object;
    uint64_t ticks;
    hf_name class_name;
    uint32_t account; /* NONE if the row is free */
    uint32_t next;    /* an earlier hold with the same handle, or the next free row */
};

/* What one stack did with one kind of reference. */
struct account {
    hf_stack stack;
    hf_name kind;
    uint64_t taken;
};

enum misuse_kind {
    DOUBLE_DELETE,
    UNREF_BELOW_ZERO,
    USE_AFTER_DELETE,
};

/* A handle that was given back, or counted, when nobody held it. */
struct misuse {
    enum misuse_kind what;
    hf_stack stack;
    hf_stack earlier_release;
    hf_stack taken_at;   /* 0 if that was before the recording */
    hf_stack next_owner; /* of the first reference of its kind made between the two releases */
    bool stale;          /* there was one */
    hf_name kind;
    hf_name class_name;
    uint64_t object;
    uint64_t count;
};

/* An entry, with what the earlier ones tell of it. */
struct ledger_line {
    hf_change change;
    const struct event *event;
    uint64_t object; /* 0 if it was taken before the recording */
    uint64_t handle;
    int64_t count; /* or HF_UNKNOWN */
    hf_stack stack;
    hf_name kind;
    hf_name class_name;
    bool managed;
    const struct misuse *misuse; /* or NULL */
};

struct handle_state;

struct ledger {
    /* Optional, and set by the caller. Only then are objects' references counted. */
    bool (*listener)(void *context, const struct ledger_line *line, struct error *error);
    void *context;

    ARRAY(struct hold) holds;
    ARRAY(struct account) accounts;
    ARRAY(struct misuse) misuses;
    uint64_t entries;
    uint64_t from_before;   /* releases of references that it did not see taken */
    uint64_t lost_sight_of; /* holds that it had when it was switched off for a time */
    bool present;
    bool has_counts;         /* its entries are of counts, for refcount_blame.h, not of handles */
    bool counts_handles;     /* each handle has a count of its own, as in Node-API */
    u32_array runtime_paths; /* names: how the paths of the runtime's own modules begin */

    uint64_t reference_event;
    uint64_t switch_event;
    uint64_t path_event;
    uint32_t first_free;
    ARRAY(struct handle_state) states;
    struct map state_by_handle;
    struct map state_by_object; /* for references that have no handles */
    struct map last_released_by_kind;
    struct map account_by_key;
    struct map misuse_by_key;
    struct map count_by_object;
    size_t objects_held;
};

/* `ledger` starts zeroed. This may be called again with the same recording, grown. */
void ledger_use(struct ledger *ledger, const struct recorded *recorded);

bool ledger_is_runtime_path(const struct ledger *ledger, const struct definitions *definitions,
                            const char *module);

/* An `event_visitor`. It ignores events of other kinds. */
bool ledger_take(void *ledger, struct event *event, struct error *error);

void ledger_free(struct ledger *ledger);
