/* The bytes of an input, read by offset from any number of threads.
 *
 * Nothing is mapped: a file that shrinks is an error rather than SIGBUS, and its pages do not
 * count toward our memory. Readers see only offsets and bytes, never how they are stored.
 *
 * A pipe or a compressed file is unpacked once, to a scratch file. A gzip file also gets seek
 * points on the way, and can be read through those alone. From an archive, the dump and the files
 * that go with it are extracted to one scratch file, and the source is the dump's part of that. */
#pragma once

#include "base/decoder.h"
#include "base/os.h"
#include "base/parallel.h"

#include <limits.h>
#include <sys/stat.h>

#define SOURCE_HEAD_SIZE (4096 + LONGEST_STRAY_TEXT)
#define MAX_UNPACKED_SIZE (1024 * GIB)

struct unpacked_chunks;

/* What a file in an archive is to us. A recording is a dump, unless its name is that of another
 * dump and a suffix: then it is that dump's companion. */
enum file_role { FILE_OTHER, FILE_DUMP, FILE_COMPANION, FILE_DUMP_OR_COMPANION };

/* Tells the role from a file's name and first bytes. */
typedef enum file_role role_finder(const char *name, const uint8_t *head, size_t size);

/* A file that was extracted from an archive. */
struct archive_member {
    uint64_t offset; /* in the unpacked copy */
    uint64_t size;
    enum file_role role;
    char name[508]; /* with its folders; empty for what a file was only compressed from */
};

struct source {
    const char *name; /* as the user gave it */
    uint64_t size;    /* unpacked; 0 while `source_needs_unpacking`, unless an index knows it */
    uint8_t head[SOURCE_HEAD_SIZE];
    size_t head_size;

    uint64_t start;     /* of offset 0, in the file or its unpacked copy */
    uint64_t copy_size; /* of the whole unpacked copy */
    uint64_t fingerprint;

    /* Until it is unpacked, an archive has no `head` that a format would know. Compression that
     * only libarchive reads, or that has been done twice, counts as an archive of one file. */
    bool is_archive;
    const char *wanted; /* the part of `name` that names a file in the archive, or NULL */
    ARRAY(struct archive_member) members; /* the dump first */
    char trouble[256]; /* what was wrong with the rest of the archive, if anything */

    bool may_grow; /* its format can be read while it is being added to */
    int file_fd;
    struct stat opened;
    enum packing packing;
    int copy_errno; /* why the last attempt to unpack could not write its copy, or 0 */
    int plain_fd;   /* the file itself, an unpacked copy, or -1 */
    ARRAY(struct seek_point) seek_points;
    struct unpacked_chunks *chunks;
};

/* "-" is standard input, and "ticket.zip/logs/a.hprof" a file in an archive. `source` starts
 * zeroed, and must be closed even after a failure. */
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
 * can do without, at a cost in speed, if that is -1 or its disk fills. An archive must hold just
 * one dump by `role_of`, or one file if that is NULL. */
bool source_unpack(struct source *source, role_finder *role_of, int copy_fd,
                   const char *copy_folder, struct work *work, struct error *error);

/* The same, to a new scratch file, if the source needs it. */
bool source_unpack_to_scratch(struct source *source, role_finder *role_of, struct work *work,
                              struct error *error);

/* Takes over the descriptor of what `source_unpack` made from this very file earlier. If that is -1
 * or not whole, the source still needs unpacking. */
void source_adopt_copy(struct source *source, int copy_fd);

/* Ends a copy whose `offset` bytes are those members, the dump first. False leaves the cause in
 * errno. */
bool write_member_list(int copy_fd, uint64_t offset, const struct archive_member *members,
                       size_t count, const char *trouble);

/* Makes the source read as an archive that was extracted to such a copy, of which it keeps its own
 * descriptor. If the copy is -1 or not whole, the source stays as it was. */
bool source_adopt_members(struct source *source, int copy_fd);

/* Drops some of the first bytes, which lie in `head`. */
void source_skip(struct source *source, size_t count);

/* What at the end of a source may not be the dump's. */
enum tail {
    TAIL_ZEROS,
    TAIL_LINES, /* also text that ends with a newline, and zeros before that */
    TAIL_TEXT,  /* likewise, however the text ends */
};

bool source_find_tail(const struct source *source, enum tail kind, uint64_t *start,
                      struct error *error);

/* A file that goes with a dump: in the same archive, or else on disk. */
struct neighbour {
    char path[PATH_MAX];
    const struct source *archive; /* NULL if it is on disk */
    const struct archive_member *member;
};

/* The dump's own name, without folders. */
const char *source_file_name(const struct source *source);

void source_member_as_neighbour(const struct source *source, size_t index,
                                struct neighbour *neighbour);

/* Fails for a file on disk that is not a regular one, since opening a pipe could wait for ever. */
bool neighbour_open(struct source *source, const struct neighbour *neighbour, struct error *error);

/* Changes when a file on disk does. One that cannot be read still counts by its name. */
uint64_t neighbour_fingerprint(const struct neighbour *neighbour);

/* Reads exactly `size` bytes, which must lie inside the source. */
bool source_read(const struct source *source, uint64_t offset, void *bytes, size_t size,
                 struct error *error);

/* Differs between files, and between versions of one file. Only if `source_is_file`. */
static inline uint64_t source_fingerprint(const struct source *source)
{
    return source->fingerprint;
}

/* Fails if the file was written to since it was opened; or, if it `may_grow`, was shortened. */
bool source_check_unchanged(const struct source *source, struct error *error);

void source_error(const struct source *source, uint64_t offset, struct error *error,
                  const char *format, ...) PRINTF_LIKE(4, 5);

/* False, with a message that names the file and the offset of the damage. */
#define fail_corrupt(source, offset, error, ...) \
    (source_error(source, offset, error, __VA_ARGS__), false)
