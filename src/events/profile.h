/* A trace's calls, added up by method and by path. */
#pragma once

#include "events/trace.h"

/* Calls past either limit count for their methods, and in the total of the last node above them. */
#define DEEPEST_CALL_NODE 200
#define MOST_CALL_NODES (1U << 23)

/* Times are in nanoseconds. */
struct call_totals {
    hf_method method;
    uint64_t calls;    /* whose entries were seen */
    uint64_t inferred; /* frames that were found running */
    uint64_t unwinds;
    uint64_t total; /* a recursive call is in its caller's, and is not added again */
    uint64_t self;
};

struct call_node {
    struct call_totals totals;
    uint32_t parent; /* an earlier one, or NONE */
    uint32_t depth;  /* from 1 */
    uint32_t method_row;
    uint32_t last_child; /* that was called, or NONE */
    bool is_recursive;
};

struct profile {
    const struct trace *trace;
    struct symbol_filter *filter; /* the tree's roots are the outermost calls that match */
    ARRAY(struct call_totals) methods;
    ARRAY(struct call_node) nodes;
    bool is_tree_full;

    struct map method_rows;
    struct map children;
    struct map open_outside_tree; /* by strand and method, how many frames with no node */
};

/* Takes entries, exits and unwinds. */
bool profile_take(struct profile *profile, struct trace_notice *notice, struct error *error);
void profile_free(struct profile *profile);
