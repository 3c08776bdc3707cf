/* Appending records to a block in an open chunk. One thread at a time writes to a block, and a
 * record exists once the commit word covers it, so a process can die between any two stores. */
#pragma once

#include "probe/encoding.h"
#include "probe/guest.h"

/* The most that a record's kind, time and size take. */
#define RECORD_OVERHEAD ((size_t)3 * HFR_LONGEST_NUMBER)

/* A record this short has a size of one byte, which can be filled in afterwards. */
#define SHORT_RECORD 127

struct block_writer {
    struct hfr_block *block;
    uint8_t *at;
    uint8_t *end;
    uint64_t sequence; /* in the high half */
    uint64_t ticks;    /* of the last record */
};

HOT_INLINE uint8_t *block_records(struct hfr_block *block)
{
    return (uint8_t *)(block + 1);
}

HOT_INLINE size_t block_used(const struct block_writer *writer)
{
    return (size_t)(writer->at - block_records(writer->block));
}

HOT_INLINE bool block_has_room(const struct block_writer *writer, size_t body_size)
{
    return (size_t)(writer->end - writer->at) >= RECORD_OVERHEAD + body_size;
}

HOT_INLINE void block_commit(struct block_writer *writer, uint8_t *end)
{
    writer->at = end;
    __atomic_store_n(&writer->block->commit, writer->sequence | block_used(writer),
                     __ATOMIC_RELEASE);
}

/* The exchange keeps the later stores from being seen while the old commit word still stands. */
static inline void block_empty(struct hfr_block *block)
{
    __atomic_exchange_n(&block->commit, 0, __ATOMIC_ACQ_REL);
}

/* `size` includes the block's header. */
static inline void block_start(struct block_writer *writer, struct hfr_block *block, size_t size,
                               uint32_t thread, uint32_t sequence)
{
    block_empty(block);
    block->ticks = writer->ticks;
    block->thread = thread;
    __atomic_store_n(&block->lost, 0, __ATOMIC_RELAXED);
    writer->block = block;
    writer->end = (uint8_t *)block + size;
    writer->sequence = (uint64_t)sequence << 32;
    block_commit(writer, block_records(block));
}

/* Returns where the record's size goes. Time never runs backward within a stream. */
HOT_INLINE uint8_t *block_put_head(struct block_writer *writer, uint32_t kind, uint64_t now)
{
    uint64_t elapsed = LIKELY(now >= writer->ticks) ? now - writer->ticks : 0;
    writer->ticks += elapsed;
    return put_number(put_number(writer->at, kind), elapsed);
}

/* Each needs room for its body, which for `values` is at most SHORT_RECORD bytes. */
HOT_INLINE void block_add_values(struct block_writer *writer, uint32_t kind, uint64_t now,
                                 const uint64_t *values, size_t count)
{
    uint8_t *size = block_put_head(writer, kind, now);
    uint8_t *end = put_numbers(size + 1, values, count);
    *size = (uint8_t)(end - size - 1);
    block_commit(writer, end);
}

static inline void block_add_parts(struct block_writer *writer, uint32_t kind, uint64_t now,
                                   const struct iovec *parts, size_t count)
{
    uint8_t *body = put_number(block_put_head(writer, kind, now), size_of_parts(parts, count));
    block_commit(writer, put_parts(body, parts, count));
}
