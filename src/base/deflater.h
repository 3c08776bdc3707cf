/* Compresses bytes as they come, into one gzip member. Zeroed, it is ready to begin. */
#pragma once

#include "base/array.h"

struct deflater {
    ARRAY(struct deflater_state) state;
};

typedef bool deflated_taker(void *context, const uint8_t *bytes, size_t size, struct error *error);

/* Hands what is ready to `take`. `is_last` ends the member. */
bool deflater_add(struct deflater *deflater, const void *bytes, size_t size, bool is_last,
                  deflated_taker *take, void *context, struct error *error);

void deflater_free(struct deflater *deflater);
