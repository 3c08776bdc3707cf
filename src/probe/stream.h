/* One writer's records. They gather in an open chunk, which is copied to a sealed one when it is
 * full and then used again. A function that can fail returns 0 or output.h's error number. */
#pragma once

#include "probe/block.h"
#include "probe/output.h"

#define STREAM_BUFFER_SIZE (64 * KIB)
#define CACHE_LINE 64

struct stream {
    _Alignas(CACHE_LINE) struct block_writer writer;
    struct region buffer;
    enum hfr_purpose purpose;
    uint64_t owner; /* a thread's serial, or 0 if the stream is free */
};

/* Begins the thread's first block, in the buffer that the stream has or else in a new one. */
int stream_start(struct stream *stream, struct output *output, enum hfr_purpose purpose,
                 uint32_t thread, uint64_t now);

/* Afterwards there is room for a record whose body has that size. */
int stream_make_room(struct stream *stream, struct output *output, size_t body_size);

/* Seals what the block holds, if anything, and begins the next. */
int stream_seal(struct stream *stream, struct output *output);

/* What was recorded stays in the file. */
void stream_free(struct stream *stream);
