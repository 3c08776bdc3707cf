/* The part of a source that unpacks. Only source.c needs this. */
#pragma once

#include "base/source.h"

#include <pthread.h>

/* The distance between seek points, each of which takes 2% of that. */
#define CHUNK_SIZE (4 * MIB)
#define CHUNKS_KEPT 4

struct unpacked_chunks {
    pthread_mutex_t lock;
    struct decoder decoder;
    struct chunk {
        uint64_t number;
        uint64_t last_used;
        u8_array bytes;
    } kept[CHUNKS_KEPT];
    uint64_t clock;

    /* A chunk that has to be inflated a second time goes to a scratch file, so that a command that
     * jumps about costs at most two passes over the file. */
    u8_array states; /* by chunk */
    int scratch_fd;  /* -1 until it is needed */
};

bool read_through_seek_points(const struct source *source, uint64_t offset, uint8_t *bytes,
                              size_t size, struct error *error);

/* Of at least a byte. False leaves the cause in errno. */
bool write_unpacked(int copy_fd, const uint8_t *bytes, size_t size, uint64_t offset);
