/* A recording's trace: its notices in order of time, with each strand's calls balanced whatever the
 * file has lost. Methods, fields and classes are all a recording's method numbers. */
#pragma once

#include "formats/recording/recorded.h"

struct trace_frame {
    hf_method method;
    uint32_t mark; /* the visitor's own */
    uint64_t entered;
    uint64_t inner_time; /* in the calls that it has made */
    bool synthetic;
};

struct trace_strand {
    int64_t id;
    hf_name name;
    uint64_t last_time;
    ARRAY(struct trace_frame) frames;
};

/* Times are nanoseconds since the recording began. */
struct trace_notice {
    hf_happening kind;
    uint64_t time;
    uint32_t strand;
    struct trace_frame *frame; /* the innermost, which is still there at its end; or NULL */
    uint64_t columns[HFR_NOTICE_COLUMNS];
};

typedef bool notice_visitor(void *context, struct trace_notice *notice, struct error *error);

struct trace {
    const struct recorded *recorded;
    notice_visitor *visit;
    event_visitor *visit_other; /* for what is no notice; or NULL */
    void *context;
    bool is_done; /* a visitor may set it, to stop early */

    ARRAY(struct trace_strand) strands;
    uint64_t first_time;
    uint64_t last_time;
    uint64_t gaps;

    struct map strands_by_id;
    struct map strands_by_stream;
    uint64_t kinds[HFR_NOTICE_KINDS];
    uint64_t strand_kind;
    uint64_t gap_kind;
};

static inline bool notice_is_synthetic(const struct trace_notice *notice)
{
    return notice->kind & HF_CALLS && notice->columns[HFR_NOTICE_DETAIL];
}

bool recording_has_trace(const struct recorded *recorded);

/* Needs the first four members, with the rest zeroed. */
bool trace_read(struct trace *trace, struct error *error);
void trace_free(struct trace *trace);

/* Appends `Class.name`, or as much as it has of that. */
void add_symbol_name(struct text *text, const struct definitions *definitions, uint64_t symbol);

/* Its name, or else `#` and its id. */
void add_strand_name(struct text *text, const struct trace *trace, uint32_t strand);

/* Remembers which symbols' names match a pattern. With no pattern, all do. */
struct symbol_filter {
    const struct definitions *definitions;
    const char *pattern;
    struct map answers;
};

bool symbol_matches(struct symbol_filter *filter, uint64_t symbol);
void symbol_filter_free(struct symbol_filter *filter);
