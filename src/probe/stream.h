/* One writer's records. They gather in an open chunk, which is copied to a sealed one when it is
 * full and then used again. A function that can fail returns 0 or output.h's error number. */
#pragma once

#include "probe/block.h"
#include "probe/output.h"

#define STREAM_BUFFER_SIZE (64 * KIB)
#define BOUNDED_STREAM_BLOCKS 4 /* a power of two, so that the counts may wrap */
#define CACHE_LINE 64

struct stream {
    _Alignas(CACHE_LINE) struct block_writer writer;
    struct region buffer;
    enum hfr_purpose purpose;
    uint64_t owner;  /* a thread's serial, or 0 if the stream is free */
    uint64_t strand; /* the serial of the one that a trace last named here */

    /* With more than one block, the writer hands full ones to whoever drains the stream. */
    uint32_t block_count;
    _Atomic uint32_t handed_over;
    _Atomic uint32_t drained;
};

/* Begins the thread's first block, in the buffer that the stream has or else in a new one. */
int stream_start(struct stream *stream, struct output *output, enum hfr_purpose purpose,
                 uint32_t block_count, uint32_t thread, uint64_t now);

/* Afterwards there is room for a record whose body has that size. */
int stream_make_room(struct stream *stream, struct output *output, size_t body_size);

/* The same, but never touches the file. False if there is no room without. */
bool stream_find_room(struct stream *stream, size_t body_size);

/* Seals the blocks that were handed over. Any thread may, but one at a time. */
int stream_drain(struct stream *stream, struct output *output);

/* Seals what the block holds, if anything, and begins the next. */
int stream_seal(struct stream *stream, struct output *output);

/* Seals the block, and leaves it in the buffer too. Nothing may be added afterwards. */
int stream_seal_last(struct stream *stream, struct output *output);

/* What was recorded stays in the file. */
void stream_free(struct stream *stream);
