/* A column of numbers that is written once, in a byte or two each. Neighbours are mostly alike, so
 * each block of them is kept as a base and, in as few bits as will do, how far each is above. */
#pragma once

#include "base/ascending.h"

#include <string.h>

#define PACKED_BLOCK 64
#define PACKED_RUN 2048

struct packed_block {
    uint64_t base;
    uint64_t place; /* its first word, above a byte with the number of bits that each value has */
};

struct packed {
    ARRAY(struct packed_block) blocks;
    u64_array words;
    uint64_t count;
};

/* The eight bytes from here have all the value's bits, since no width is from 58 to 63. */
HOT_INLINE const uint8_t *packed_bytes(const struct packed *column, uint64_t place, size_t index)
{
    return (const uint8_t *)(column->words.at + (place >> 8)) +
           index % PACKED_BLOCK * (uint8_t)place / 8;
}

HOT_INLINE uint64_t packed_get(const struct packed *column, size_t index)
{
    struct packed_block block = column->blocks.at[index / PACKED_BLOCK];
    unsigned width = (uint8_t)block.place;
    uint64_t bits;
    memcpy(&bits, packed_bytes(column, block.place, index), sizeof bits);
    return block.base + (bits >> (index * width % 8) & UINT64_MAX >> (64 - width));
}

/* A value and the next, which one load mostly has both of. */
HOT_INLINE void packed_get_pair(const struct packed *column, size_t index, uint64_t pair[2])
{
    struct packed_block block = column->blocks.at[index / PACKED_BLOCK];
    unsigned width = (uint8_t)block.place;
    uint64_t mask = UINT64_MAX >> (64 - width);
    uint64_t bits;
    memcpy(&bits, packed_bytes(column, block.place, index), sizeof bits);
    bits >>= index * width % 8;
    pair[0] = block.base + (bits & mask);
    pair[1] = LIKELY((index + 1) % PACKED_BLOCK && width <= 28)
                  ? block.base + (bits >> width & mask)
                  : packed_get(column, index + 1);
}

HOT_INLINE void packed_prefetch(const struct packed *column, size_t index)
{
    __builtin_prefetch(packed_bytes(column, column->blocks.at[index / PACKED_BLOCK].place, index));
}

/* For a turn earlier still, since `packed_prefetch` has to wait for this. */
HOT_INLINE void packed_prefetch_block(const struct packed *column, size_t index)
{
    __builtin_prefetch(&column->blocks.at[index / PACKED_BLOCK]);
}

/* Faster than getting each. */
void packed_read(const struct packed *column, size_t first, size_t count, uint64_t *values);

/* Gives the `count` values from `first`, which are at most PACKED_RUN. Any thread may call it. */
typedef void packed_source(void *context, size_t first, size_t count, uint64_t *values);

/* No value is above `largest`. */
bool packed_build(struct packed *column, size_t count, uint64_t largest, packed_source *source,
                  void *context, unsigned threads, struct error *error);

/* The same, but stores the sum of the source's values before each, and last the sum of them all. */
bool packed_build_sums(struct packed *column, size_t count, uint64_t largest, packed_source *source,
                       void *context, unsigned threads, struct error *error);

/* Packs the numbers, and frees their first column. */
bool packed_take_ascending(struct packed *column, struct ascending *numbers, unsigned threads,
                           struct error *error);

void packed_free(struct packed *column);
