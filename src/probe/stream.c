#include "probe/stream.h"

#define BLOCK_SIZE (STREAM_BUFFER_SIZE - sizeof(struct hfr_ring))

/* A writer first tries to seal this far before its block's end. If another thread has the file, it
 * writes on for a step and tries again, so threads seldom wait for each other. */
#define RESERVE (16 * KIB)
#define STEP (2 * KIB)

static struct hfr_block *block_of(const struct stream *stream, uint32_t turn)
{
    uint8_t *first = (uint8_t *)stream->buffer.at + sizeof(struct hfr_ring);
    return (struct hfr_block *)(first + turn % stream->block_count * BLOCK_SIZE);
}

static void start_block(struct stream *stream, uint32_t thread, uint32_t sequence)
{
    block_start(&stream->writer, block_of(stream, stream->handed_over), BLOCK_SIZE - RESERVE,
                thread, sequence);
}

static void start_next_block(struct stream *stream)
{
    start_block(stream, stream->writer.block->thread,
                (uint32_t)(stream->writer.sequence >> 32) + 1);
}

int stream_start(struct stream *stream, struct output *output, enum hfr_purpose purpose,
                 uint32_t block_count, uint32_t thread, uint64_t now)
{
    if (!stream->buffer.at) {
        struct hfr_ring ring = {purpose, sizeof ring, block_count, BLOCK_SIZE};
        int failure = output_add_open(output, HFR_RING, (struct iovec){&ring, sizeof ring},
                                      sizeof ring + block_count * BLOCK_SIZE, &stream->buffer);
        if (failure)
            return failure;
        stream->purpose = purpose;
        stream->block_count = block_count;
    }
    stream->strand = 0;
    stream->writer.ticks = now;
    start_block(stream, thread, 1);
    return 0;
}

static int seal(const struct stream *stream, struct output *output, struct hfr_block *block)
{
    return output_add_sealed(
        output, stream->purpose == HFR_FOR_EVENTS ? HFR_EVENTS : HFR_DEFINITIONS,
        (struct iovec){block, sizeof *block + (uint32_t)block->commit}, (struct iovec){0});
}

int stream_seal(struct stream *stream, struct output *output)
{
    if (!stream->buffer.at || !block_used(&stream->writer))
        return 0;
    int failure = seal(stream, output, stream->writer.block);
    if (!failure)
        start_next_block(stream);
    return failure;
}

int stream_seal_last(struct stream *stream, struct output *output)
{
    return stream->buffer.at ? seal(stream, output, stream->writer.block) : 0;
}

int stream_drain(struct stream *stream, struct output *output)
{
    for (uint32_t end = stream->handed_over; stream->drained != end; stream->drained++) {
        int failure = seal(stream, output, block_of(stream, stream->drained));
        if (failure)
            return failure;
    }
    return 0;
}

static bool hand_over(struct stream *stream)
{
    if (stream->handed_over - stream->drained + 1 >= stream->block_count)
        return false;
    stream->handed_over++;
    start_next_block(stream);
    return true;
}

static bool use_reserve(struct block_writer *writer, size_t body_size)
{
    size_t step = MAX(STEP, RECORD_OVERHEAD + body_size);
    if (step > BLOCK_SIZE - (size_t)(writer->end - (uint8_t *)writer->block))
        return false;
    writer->end += step;
    return true;
}

int stream_make_room(struct stream *stream, struct output *output, size_t body_size)
{
    if (block_has_room(&stream->writer, body_size) || hand_over(stream) ||
        (output_is_busy(output) && use_reserve(&stream->writer, body_size)))
        return 0;
    return stream_seal(stream, output);
}

bool stream_find_room(struct stream *stream, size_t body_size)
{
    return block_has_room(&stream->writer, body_size) || use_reserve(&stream->writer, body_size) ||
           hand_over(stream);
}

void stream_free(struct stream *stream)
{
    region_unmap(&stream->buffer);
    *stream = (struct stream){0};
}
