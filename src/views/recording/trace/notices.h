/* The parts of a trace's notices, in JSON and in words. */
#pragma once

#include "events/notice_counts.h"
#include "events/trace_notes.h"
#include "views/recording/recordings.h"

/* Each fails unless the recording has a trace. */
bool check_has_trace(struct answer *answer, const struct opened_recording *opened);
bool open_trace(struct answer *answer, struct opened_recording *opened);

bool set_symbol(struct answer *answer, const struct trace *trace, json_t *row, const char *key,
                uint64_t symbol);
bool set_thread(struct answer *answer, const struct trace *trace, json_t *row, uint32_t strand);

/* Sets what a frame has: `function`, and where known `file`, `line` and `location`. */
bool describe_code_place(struct answer *answer, const struct trace *trace, json_t *row,
                         struct code_place place);

/* Sets `value` to an object with `type`, and a `value`, or a `class` and an `id`; and `instance`,
 * for a field that has one. */
bool describe_notice_values(struct answer *answer, const struct trace *trace, json_t *row,
                            const struct trace_notice *notice);

/* Of a row's `value`: 42, "text", null, shop.Cart@1b6d3586. */
void compose_notice_value(const json_t *row, struct text *text);

/* Of patterns that matched nothing, and of methods that were left alone. */
bool warn_of_unmatched(struct answer *answer, const struct trace_notes *notes);
bool warn_of_caveats(struct answer *answer, const struct trace_notes *notes);
