/* Takes a snapshot's bytes in order, compresses them if asked to, and delivers them. */
#pragma once

#include "base/deflater.h"
#include "live/destination.h"

struct snapshot_sink {
    struct destination destination;
    struct private_file draft;
    bool gzip;
    struct deflater deflater;
    uint64_t bytes; /* as written */
};

#define SNAPSHOT_SINK_CLOSED \
    {                        \
        .draft.fd = -1       \
    }

bool snapshot_sink_open(struct snapshot_sink *sink, const struct destination *destination,
                        bool gzip, struct error *error);
bool snapshot_sink_write(struct snapshot_sink *sink, const void *bytes, size_t size,
                         struct error *error);
bool snapshot_sink_publish(struct snapshot_sink *sink, struct error *error);

/* A file that was not published leaves nothing behind. */
void snapshot_sink_close(struct snapshot_sink *sink);
