/* The records of one block, of definitions or of events. */
#pragma once

#include "formats/recording/recording.h"

struct block_record {
    uint64_t kind;
    uint64_t ticks;
    uint64_t offset; /* in the file */
    struct body body;
};

/* A zeroed reader is empty, and may load one block after another. */
struct block_reader {
    const struct recording *recording;
    const struct block_place *place;
    u8_array bytes;
    struct body rest;
    struct block_record record; /* the last one read */
};

bool block_load(struct block_reader *reader, const struct recording *recording,
                const struct block_place *place, struct error *error);
void block_reader_free(struct block_reader *reader);

static inline bool block_has_more(const struct block_reader *reader)
{
    return body_size(&reader->rest) != 0;
}

bool block_read_record(struct block_reader *reader, struct error *error);
