/* Counts a trace's events other than calls, such as lines and exceptions, by kind and place. */
#pragma once

#include "events/trace.h"

struct code_place {
    uint64_t method; /* 0 for none */
    uint64_t line;
    uint64_t location_plus_one;
};

/* It has no padding. */
struct tally_key {
    uint64_t kind; /* an exception's is HF_THROWN */
    struct code_place place;
    struct code_place catcher;
    uint64_t subject; /* the field or callee; the class thrown or allocated; a branch's offset */
    uint64_t stack;   /* of a watched field */
};

struct tallied {
    struct tally_key key;
    uint64_t count;
    uint64_t bytes;           /* allocated */
    struct trace_notice last; /* without its frame */
    bool has_other_strands;   /* than the last one's */
    bool has_other_objects;
};

struct tallies {
    ARRAY(struct tallied) rows;
    struct map rows_by_hash;
    ARRAY(struct trace_notice) in_flight; /* each strand's throw that is not yet caught */
};

/* Takes every notice, and then the end. */
bool tallies_take(struct tallies *tallies, const struct trace_notice *notice, struct error *error);
bool tallies_finish(struct tallies *tallies, struct error *error);
void tallies_free(struct tallies *tallies);

static inline struct code_place place_of_notice(const struct trace_notice *notice)
{
    return (struct code_place){notice->columns[HFR_NOTICE_METHOD], notice->columns[HFR_NOTICE_LINE],
                               notice->columns[HFR_NOTICE_LOCATION]};
}
