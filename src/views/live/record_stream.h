/* `record --stream`: prints the ledger's entries from a file that is still being written. */
#pragma once

#include "views/live/record_options.h"
#include "views/recording/ledger_lines.h"

struct record_stream {
    struct answer *answer;
    struct opened_recording opened;
    struct ledger ledger;
    struct page page;
    struct map sequence_by_thread; /* of the last block that was read from */
    struct map offset_by_thread;   /* of the last event that was read, in that block */
    struct error trouble;          /* the last failure; an empty message if none */
};

/* Prints what is new to the stream that `context` points to. Unless it is the `last` call, the very
 * newest is left for the next, so that threads' entries come in order. */
void record_stream_follow(void *context, const char *path, bool last);

void record_stream_free(struct record_stream *stream);
