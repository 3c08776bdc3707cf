/* An .hfr file's outline: its process, its state, and where its blocks and snapshots are. The
 * contents are read through definitions.h, events.h and, as a heap, hfr.h. */
#pragma once

#include "base/source.h"
#include "base/text.h"
#include "formats/recording/body.h"

#include <inttypes.h>

struct chunk_place {
    uint64_t offset; /* of the payload */
    uint32_t size;
    uint32_t checksum;
};

/* The newest copy of one block of records. */
struct block_place {
    struct chunk_place chunk; /* the block's header and its committed records */
    uint64_t ticks;
    uint64_t ring; /* the offset of a ring of recent events that it is in; otherwise 0 */
    size_t copy;   /* where an open block of any other ring is in `open_blocks` */
    uint32_t thread;
    uint32_t sequence;
    uint32_t lost;
    bool sealed;
};

/* Sorted by ring, thread and sequence. */
typedef ARRAY(struct block_place) block_places;

struct stored_snapshot {
    ARRAY(struct chunk_place) parts;
    uint64_t ticks;
    bool whole;
};

struct recorded_process {
    uint64_t pid;
    uint64_t parent;
    bool forked;
    bool redacted;
    enum hfr_clock clock;
    uint64_t start_ticks;
    uint64_t start_nanoseconds; /* on the machine's monotonic clock, which its processes share */
    uint64_t start_since_1970;  /* in nanoseconds */
    struct text runtime;
    struct text language;
    struct text command; /* its words, with spaces between */
};

struct recording {
    const struct source *source;
    struct recorded_process process;
    struct hfr_status status;
    uint64_t whole_to; /* the end of the last whole chunk */
    bool cut;          /* the file is shorter than it once was */
    uint64_t unknown_chunks;
    uint64_t missing_blocks; /* of events, between those that are there */
    block_places definitions;
    block_places events;
    u8_array open_blocks; /* copies, since a process that is running will use them again */
    struct source grown; /* `source` points here, a view with a later size, if the file has grown */
    ARRAY(struct stored_snapshot) snapshots; /* in the order of their beginnings */
};

#define RECORDING_VERSION "1"
#define RECORDING_TITLE "Holdfast recording, version " RECORDING_VERSION

/* A warning, of `whole_to` and `status.length`. */
#define RECORDING_IS_CUT \
    "the recording is cut short: its last whole chunk ends at offset %" PRIu64 " of %" PRIu64

/* `recording` starts zeroed, and must be freed even after a failure. The source is unpacked. */
bool recording_open(struct recording *recording, const struct source *source, struct error *error);
void recording_free(struct recording *recording);

/* As `struct format` has it. */
bool recording_find_end(const struct source *source, uint64_t *end, struct error *error);

/* Reads a sealed chunk's payload, and fails unless its checksum is right. */
bool recording_read_sealed(const struct recording *recording, struct chunk_place chunk,
                           u8_array *bytes, struct error *error);
