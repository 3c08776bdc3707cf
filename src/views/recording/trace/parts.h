/* The parts of the trace view. */
#pragma once

#include "events/profile.h"
#include "views/recording/trace/notices.h"
#include "views/recording/trace/watched.h"

struct trace_options {
    bool raw_events;
    const char *method_pattern; /* or NULL */
    uint32_t depth;             /* 0 if not given */
};
DEFINE_OPTIONS(trace_options)

/* `methods` and `tree`. */
bool add_calls(struct answer *answer, struct profile *profile);
void print_calls(struct page *page, const json_t *result);
extern const struct table METHODS_TABLE;

/* A list for each kind of tally. */
bool add_tallies(struct answer *answer, struct opened_recording *opened, const struct trace *trace,
                 struct tallies *tallies);
void print_tallies(struct page *page, const json_t *result);

bool stream_notices(struct answer *answer, FILE *out, bool as_json);

/* With its heading, and how many rows were left out. Nothing if it has none. */
void print_section(struct page *page, const char *heading, const struct table *table,
                   const json_t *result);
void print_more(struct page *page, const json_t *result, const char *key);
