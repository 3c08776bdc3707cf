/* A column of numbers that are nearly all small, in a byte each, so that a scan takes one load for
 * each. The byte of a wide number says which it is among those of its block. */
#pragma once

#include "base/array.h"

#define NARROW_BLOCK 64
#define NARROW_LIMIT (256 - NARROW_BLOCK) /* the least number that is wide */

struct narrow {
    u8_array bytes;
    u32_array first_wide; /* by block */
    u32_array wide;
};

HOT_INLINE uint32_t narrow_get(const struct narrow *column, size_t index)
{
    uint8_t byte = column->bytes.at[index];
    return LIKELY(byte < NARROW_LIMIT)
               ? byte
               : column->wide.at[column->first_wide.at[index / NARROW_BLOCK] + byte - NARROW_LIMIT];
}

/* To build one, fill in `bytes` with these, add the wide numbers of each stretch, and finish. */
HOT_INLINE uint8_t narrow_byte(uint32_t number)
{
    return (uint8_t)MIN(number, NARROW_LIMIT);
}

bool narrow_init(struct narrow *column, size_t count, struct error *error);

/* The stretch begins a block. Only the wide ones of `numbers` are read. Any thread may call it. */
void narrow_add_wide(struct narrow *column, size_t first, size_t count, const uint32_t *numbers);
void narrow_finish(struct narrow *column);
void narrow_free(struct narrow *column);
