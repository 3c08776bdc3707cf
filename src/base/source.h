/* The bytes of an input file, read by offset from any number of threads.
 *
 * Nothing is mapped: a file that shrinks is an error rather than SIGBUS, and its pages do not
 * count toward our memory. Readers see only offsets and bytes, never how they are stored. */
#pragma once

#include "base/error.h"

#include <sys/stat.h>

struct source {
    const char *name; /* as the user gave it */
    uint64_t size;
    int fd;
    struct stat opened;
};

bool source_open(struct source *source, const char *path, struct error *error);
void source_close(struct source *source);

/* Reads exactly `size` bytes, which must lie inside the source. */
bool source_read(const struct source *source, uint64_t offset, void *bytes, size_t size,
                 struct error *error);

/* Differs between files, and between versions of one file. */
bool source_fingerprint(const struct source *source, uint64_t *fingerprint, struct error *error);

/* Fails if the file was written to since it was opened. */
bool source_check_unchanged(const struct source *source, struct error *error);

void source_error(const struct source *source, uint64_t offset, struct error *error,
                  const char *format, ...) PRINTF_LIKE(4, 5);

/* False, with a message that names the file and the offset of the damage. */
#define fail_corrupt(source, offset, error, ...) \
    (source_error(source, offset, error, __VA_ARGS__), false)
