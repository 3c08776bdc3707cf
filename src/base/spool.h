/* Hands gigabytes to a stream while the caller goes on making them.
 *
 * A file that is synced at its end gains nothing from the page cache: copying there costs more
 * than making the bytes, and pushes out the dump that they are made from. So all but the end of
 * such a file is written straight to the disk, by a thread that does nothing but wait for that. */
#pragma once

#include "base/array.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

/* One thread at a time adds to it. A zeroed spool is safe to close. */
struct spool {
    FILE *out;
    u8_array ring; /* of blocks; empty if the bytes go straight to the stream */
    uint64_t added;
    bool is_direct;
    atomic_int cause; /* the errno of the first failure to write, or 0 */

    bool wants_thread;
    bool has_thread;
    pthread_t thread;
    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    uint64_t full_blocks;
    uint64_t written_blocks;
    bool is_closing;
};

/* `is_own` says that the stream is a new file, to which nothing else writes. */
bool spool_open(struct spool *spool, FILE *out, bool is_own, unsigned threads, struct error *error);
void spool_add(struct spool *spool, const void *bytes, size_t size);

/* Writes the rest. A failure to write is left in the stream, and its cause in errno. */
void spool_close(struct spool *spool);
