/* What the files behind source.h share: unpacking.c for one stream, gzip_members.c for the JVM's
 * gzip, and archive.c for archives. */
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

/* The JVM writes gzip as many small members, which can be inflated on all cores. This does what
 * `source_unpack` does, and sets `*done`, if the file is made so. If it turns out not to be, or is
 * damaged, or the copy cannot be written, `*done` stays false and the copy empty. Fails only for
 * lack of memory. */
bool unpack_gzip_members(struct source *source, int copy_fd, struct work *work, bool *done,
                         struct error *error);

/* Fills `source->members`, and writes them and then their list to the copy. */
bool extract_archive(struct source *source, role_finder *role_of, int copy_fd, struct work *work,
                     struct error *error);

/* Reads that list back from `source->plain_fd`. */
bool read_member_list(struct source *source, uint64_t copy_size, struct error *error);

/* Makes the source that part of `source->plain_fd`. */
bool source_show_member(struct source *source, const struct archive_member *member,
                        struct error *error);
