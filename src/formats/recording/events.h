/* A recording's events, from all threads, in the order of their times. It holds in memory one block
 * for each thread that was running at the current time. */
#pragma once

#include "formats/recording/blocks.h"

struct event {
    uint64_t kind;
    uint64_t ticks; /* see `nanoseconds_at` */
    uint32_t thread;
    uint32_t sequence;  /* of its block */
    uint32_t offset;    /* in that, wherever the block is */
    struct body values; /* good until the next event is read */
};

struct event_reader {
    const struct recording *recording;
    ARRAY(const struct block_place *) waiting; /* the earliest last */
    ARRAY(struct block_reader) open; /* a binary heap, by the record that each has ready */
    bool top_given;                  /* the first one's record was the last event */
    bool failed;
    struct error *error;
};

/* The reader must be freed even after a failure. It keeps `error` for its later failures. */
bool event_reader_init(struct event_reader *reader, const struct recording *recording,
                       struct error *error);
void event_reader_free(struct event_reader *reader);

/* False at the end, or if it has `failed`. */
bool event_reader_next(struct event_reader *reader, struct event *event);

/* How many events the process had to drop, outside the flight recorder. */
uint64_t recording_lost_events(const struct recording *recording);
