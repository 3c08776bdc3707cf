#include "probe/stream.h"

#define BLOCK_SIZE (STREAM_BUFFER_SIZE - sizeof(struct hfr_ring))

/* A writer first tries to seal this far before its block's end. If another thread has the file, it
 * writes on for a step and tries again, so threads seldom wait for each other. */
#define RESERVE (16 * KIB)
#define STEP (2 * KIB)

static struct hfr_block *block_of(const struct stream *stream)
{
    return (struct hfr_block *)((struct hfr_ring *)stream->buffer.at + 1);
}

static void start_block(struct stream *stream, uint32_t thread, uint32_t sequence)
{
    block_start(&stream->writer, block_of(stream), BLOCK_SIZE - RESERVE, thread, sequence);
}

int stream_start(struct stream *stream, struct output *output, enum hfr_purpose purpose,
                 uint32_t thread, uint64_t now)
{
    struct hfr_ring ring = {purpose, sizeof ring, 1, BLOCK_SIZE};
    int failure = stream->buffer.at
                      ? 0
                      : output_add_open(output, HFR_RING, (struct iovec){&ring, sizeof ring},
                                        STREAM_BUFFER_SIZE, &stream->buffer);
    if (failure)
        return failure;
    stream->purpose = purpose;
    stream->writer.ticks = now;
    start_block(stream, thread, 1);
    return 0;
}

int stream_seal(struct stream *stream, struct output *output)
{
    struct block_writer *writer = &stream->writer;
    if (!stream->buffer.at || !block_used(writer))
        return 0;
    int failure =
        output_add_sealed(output, stream->purpose == HFR_FOR_EVENTS ? HFR_EVENTS : HFR_DEFINITIONS,
                          part_between((uint8_t *)writer->block, writer->at), (struct iovec){0});
    if (!failure)
        start_block(stream, writer->block->thread, (uint32_t)(writer->sequence >> 32) + 1);
    return failure;
}

int stream_make_room(struct stream *stream, struct output *output, size_t body_size)
{
    struct block_writer *writer = &stream->writer;
    if (block_has_room(writer, body_size))
        return 0;
    size_t step = MAX(STEP, RECORD_OVERHEAD + body_size);
    size_t left = BLOCK_SIZE - (size_t)(writer->end - (uint8_t *)writer->block);
    if (step > left || !output_is_busy(output))
        return stream_seal(stream, output);
    writer->end += step;
    return 0;
}

void stream_free(struct stream *stream)
{
    region_unmap(&stream->buffer);
    *stream = (struct stream){0};
}
