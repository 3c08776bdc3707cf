#include "formats/recording/blocks.h"

#include <string.h>

static bool read_bytes(const struct recording *recording, const struct block_place *place,
                       u8_array *bytes, struct error *error)
{
    struct chunk_place chunk = place->chunk;
    if (place->sealed)
        return recording_read_sealed(recording, chunk, bytes, error);
    if (!array_resize(bytes, chunk.size, error))
        return false;
    if (place->ring)
        return source_read(recording->source, chunk.offset, bytes->at, chunk.size, error);
    memcpy(bytes->at, recording->open_blocks.at + place->copy, chunk.size);
    return true;
}

bool block_load(struct block_reader *reader, const struct recording *recording,
                const struct block_place *place, struct error *error)
{
    struct chunk_place chunk = place->chunk;
    if (!read_bytes(recording, place, &reader->bytes, error))
        return false;
    /* A process that is still running may have used the block again meanwhile. */
    uint64_t commit = 0;
    if (place->ring && !source_read(recording->source, chunk.offset, &commit, sizeof commit, error))
        return false;
    if (place->ring && commit >> 32 != place->sequence)
        chunk.size = sizeof(struct hfr_block);
    reader->recording = recording;
    reader->place = place;
    reader->rest = body_of(reader->bytes.at, chunk.size);
    reader->record.ticks = place->ticks;
    body_bytes(&reader->rest, sizeof(struct hfr_block));
    return true;
}

void block_reader_free(struct block_reader *reader)
{
    array_free(&reader->bytes);
}

bool block_read_record(struct block_reader *reader, struct error *error)
{
    struct block_record *record = &reader->record;
    record->offset = reader->place->chunk.offset + (uint64_t)(reader->rest.at - reader->bytes.at);
    record->kind = body_number(&reader->rest);
    record->ticks += body_number(&reader->rest);
    bool has_size = block_has_more(reader);
    record->body = body_string(&reader->rest);
    return (has_size && !reader->rest.damaged) ||
           fail_corrupt(reader->recording->source, record->offset, error,
                        "a record runs past the end of its block");
}
