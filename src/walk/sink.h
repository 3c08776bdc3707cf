/* Where a binding's reports arrive. To receive them, put a sink first in a struct of your own.
 *
 * Receivers get only reports that make sense, in structs of this library's size, with negative
 * numbers turned to HF_UNKNOWN. Kinds may still be ones that we lack, text may be any bytes, and
 * ids may be no object's. Each receiver returns whether it wants more, and may be NULL. */
#pragma once

#include "holdfast/walk.h"

struct receivers {
    bool (*edge)(hf_sink *sink, const struct hf_edge *edge);
    bool (*thread)(hf_sink *sink, const struct hf_thread *thread);
    bool (*frame)(hf_sink *sink, const struct hf_frame *frame);
    bool (*field)(hf_sink *sink, const struct hf_field *field);
    bool (*array)(hf_sink *sink, hf_type type, const void *elements, size_t count);
    bool (*string)(hf_sink *sink, const char *text, size_t bytes, bool whole);
    bool (*object)(hf_sink *sink, hf_id object);
    void (*coming)(hf_sink *sink, uint64_t number);
};

struct hf_sink {
    const struct receivers *receivers;
    bool closed; /* a receiver wanted no more, so later reports are dropped */
};

/* Of an array's element; 0 for a type that we lack. */
size_t element_size_of(hf_type type);
