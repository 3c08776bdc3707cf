/* The bytes of an input, read by offset from any number of threads.
 *
 * Nothing is mapped: a file that shrinks is an error rather than SIGBUS, and its pages do not
 * count toward our memory. Readers see only offsets and bytes, never how they are stored.
 *
 * A pipe or a compressed file is unpacked once, to a scratch file. A gzip file also gets seek
 * points on the way, and can be read through those alone. */
#pragma once

#include "base/decoder.h"
#include "base/parallel.h"

#include <sys/stat.h>

#define SOURCE_HEAD_SIZE 4096
#define MAX_UNPACKED_SIZE (1024 * GIB)

struct unpacked_chunks;

struct source {
    const char *name; /* as the user gave it */
    uint64_t size;    /* unpacked; unknown while `source_needs_unpacking` */
    uint8_t head[SOURCE_HEAD_SIZE];
    size_t head_size;

    bool may_grow; /* its format can be read while it is being added to */
    int file_fd;
    struct stat opened;
    enum packing packing;
    int plain_fd; /* the file itself, an unpacked copy, or -1 */
    ARRAY(struct seek_point) seek_points;
    struct unpacked_chunks *chunks;
};

/* "-" is standard input. `source` starts zeroed, and must be closed even after a failure. */
bool source_open(struct source *source, const char *path, struct error *error);
void source_close(struct source *source);

static inline bool source_is_file(const struct source *source)
{
    return S_ISREG(source->opened.st_mode);
}

static inline bool source_needs_unpacking(const struct source *source)
{
    return source->plain_fd < 0 && !source->seek_points.count;
}

/* Unpacks to the empty file `copy_fd`, of which the source keeps its own descriptor. A gzip file
 * can do without, at a cost in speed, if that is -1 or its disk fills. */
bool source_unpack(struct source *source, int copy_fd, const char *copy_folder, struct work *work,
                   struct error *error);

/* Takes over the descriptor of what `source_unpack` made from this very file earlier. */
void source_adopt_copy(struct source *source, int copy_fd);

/* Reads exactly `size` bytes, which must lie inside the source. */
bool source_read(const struct source *source, uint64_t offset, void *bytes, size_t size,
                 struct error *error);

/* Differs between files, and between versions of one file. Only if `source_is_file`. */
uint64_t source_fingerprint(const struct source *source);

/* Fails if the file was written to since it was opened; or, if it `may_grow`, was shortened. */
bool source_check_unchanged(const struct source *source, struct error *error);

void source_error(const struct source *source, uint64_t offset, struct error *error,
                  const char *format, ...) PRINTF_LIKE(4, 5);

/* False, with a message that names the file and the offset of the damage. */
#define fail_corrupt(source, offset, error, ...) \
    (source_error(source, offset, error, __VA_ARGS__), false)
