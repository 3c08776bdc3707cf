/* A recording's file: chunks appended whole, one after another, from any thread.
 *
 * Every byte is written before it is mapped, so a full disk fails a write and never a store. A
 * function that can fail returns 0 or an error number. */
#pragma once

#include "probe/clock.h"

#include <limits.h>
#include <pthread.h>
#include <sys/types.h>
#include <sys/uio.h>

/* In place of an error number: the next chunk would pass `limit`, or its share of the disk. */
#define OUTPUT_AT_LIMIT (-1)
#define OUTPUT_AT_DISK_SHARE (-2)

/* An open chunk's payload. */
struct region {
    void *at;
    void *mapping;
    size_t mapped_size;
};

struct output {
    pthread_mutex_t lock;
    int fd;
    dev_t device; /* with `inode`, tells our descriptor from one that took its number */
    ino_t inode;
    pid_t pid;
    uint64_t length;
    uint64_t limit;
    bool spares_disk; /* it never grows larger than the space that it leaves free */
    int failure;      /* the first; nothing is written after it */
    struct region status;
    char path[PATH_MAX];
};

#define OUTPUT_CLOSED ((struct output){.lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1})

/* Creates the file, which must not exist, and writes nothing. */
int output_create(struct output *output, const char *path);

/* Creates a file in the folder of `path`, where `output_publish` will put it once it is whole. */
int output_create_unpublished(struct output *output, const char *path);

/* Writes to an open file, which stays the caller's. */
int output_use(struct output *output, int fd);

int output_publish(struct output *output, const char *path);

struct output_header {
    const char *runtime;
    const char *language;
    enum hfr_clock clock;
    struct clock_point start;
    bool forked;
    pid_t original; /* the process that this is a copy of, whose parent is unknown; or 0 */
};

/* Writes the header, the process chunk and the status chunk. */
int output_begin(struct output *output, const struct output_header *header);

void output_set_state(struct output *output, enum hfr_condition state, int error_number);

/* Whether another thread was adding a chunk just now. */
bool output_is_busy(struct output *output);

/* The payload is the two parts together. */
int output_add_sealed(struct output *output, enum hfr_chunk_kind kind, struct iovec head,
                      struct iovec body);

/* The payload has `size` bytes: `head`, and then zeros. */
int output_add_open(struct output *output, enum hfr_chunk_kind kind, struct iovec head, size_t size,
                    struct region *region);

void region_unmap(struct region *region);

/* Both leave the output closed. The second also removes the file. */
void output_close(struct output *output);
void output_discard(struct output *output);

/* Fails if something other than a regular file has the name: replacing /dev/null helps nobody. */
int output_check_target(const char *path);

/* Whether a live process is recording to the file. */
bool output_is_in_use(const char *path);
