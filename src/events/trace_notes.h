/* What a binding says about its trace: what was asked for, what matched, and what it left alone. */
#pragma once

#include "formats/recording/recorded.h"

struct wish {
    hf_name text;
    bool is_field;
    bool has_matched;
};

struct candidate {
    hf_method member; /* or a class */
    bool is_field;
};

struct caveat {
    hf_method method;
    hf_name reason;
    bool is_left_alone;
};

struct trace_notes {
    const struct recorded *recorded;
    ARRAY(struct wish) wishes;
    ARRAY(struct candidate) candidates;
    ARRAY(struct caveat) caveats;
    uint64_t rewritten_classes;
    uint64_t rewritten_methods;

    uint64_t kinds[4];
    struct map wish_rows;
    struct map caveats_seen;
};

struct trace_notes trace_notes_of(const struct recorded *recorded);
void trace_notes_free(struct trace_notes *notes);

/* An event_visitor. */
bool trace_notes_take(void *notes, struct event *event, struct error *error);

/* Known without reading any event. */
bool trace_notes_may_warn(const struct trace_notes *notes);

/* Appends "; near matches: a, b", or nothing. */
void add_near_wishes(struct text *text, const struct trace_notes *notes, const struct wish *wish);
