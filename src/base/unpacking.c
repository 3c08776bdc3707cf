#include "base/unpacking.h"

#include "base/descriptor.h"
#include "base/private_file.h"
#include "base/resident.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define ROOM_STEP (8 * MIB)
#define PIECE_SIZE CHUNK_SIZE

/* One stream is serial, so two threads take turns at it: one writes while the other unpacks. */
#define UNPACKING_THREADS 2

struct unpacking {
    struct source *source;
    struct progress *progress;
    int copy_fd;
    atomic_int write_errno;
    bool keeps_seek_points;
    bool ended;
};

static bool next_piece(struct unpacking *unpacking, uint8_t *piece, uint64_t *offset, size_t *got,
                       struct error *error)
{
    struct source *source = unpacking->source;
    struct decoder *decoder = &source->chunks->decoder;
    *offset = source->copy_size;
    *got = 0;
    if (unpacking->ended || (unpacking->write_errno && !unpacking->keeps_seek_points))
        return true;
    unpacking->ended = true;
    if (MAX(source->copy_size, decoder->declared_size) > MAX_UNPACKED_SIZE)
        return fail(error, "%s: it unpacks to more than 1 TiB, which is the limit", source->name);
    if (unpacking->keeps_seek_points && source->copy_size % CHUNK_SIZE == 0) {
        size_t count = source->seek_points.count;
        if (!array_resize(&source->seek_points, count + 1, error))
            return false;
        decoder_tell(decoder, &source->seek_points.at[count]);
    }
    /* A pipe cannot give its head again. */
    size_t known = *offset || source_is_file(source) ? 0 : source->head_size;
    memcpy(piece, source->head, known);
    if (!decoder_read(decoder, piece + known, PIECE_SIZE - known, got, error))
        return false;
    *got += known;
    source->copy_size += *got;
    unpacking->ended = *got < PIECE_SIZE;
    unpacking->progress->done = decoder_packed_offset(decoder);
    return true;
}

/* A copy in memory takes at most half of what was free, or a container's limit could have the
 * kernel kill the service beside us. */
static bool has_room(int copy_fd, uint64_t offset, size_t size)
{
    struct stat status;
    if (offset / ROOM_STEP == (offset + size) / ROOM_STEP || !os_is_in_memory(copy_fd) ||
        fstat(copy_fd, &status) != 0 || (uint64_t)status.st_blocks * 512 < os_free_memory(""))
        return true;
    errno = ENOSPC;
    return false;
}

/* Empty arrays can be most of a heap, and holes take no disk. */
bool write_unpacked(int copy_fd, const uint8_t *bytes, size_t size, uint64_t offset)
{
    return trailing_zeros(bytes, size) == size ||
           (has_room(copy_fd, offset, size) && write_fully(copy_fd, bytes, size, offset));
}

static bool unpack_pieces(void *context, unsigned worker, size_t index, struct error *error)
{
    (void)worker, (void)index;
    struct unpacking *unpacking = context;
    pthread_mutex_t *lock = &unpacking->source->chunks->lock;
    SCOPED_ARRAY u8_array piece = {0};
    if (!array_reserve(&piece, PIECE_SIZE, error))
        return false;
    for (;;) {
        uint64_t offset = 0;
        size_t got = 0;
        pthread_mutex_lock(lock);
        bool unpacked = next_piece(unpacking, piece.at, &offset, &got, error);
        pthread_mutex_unlock(lock);
        if (!unpacked || !got)
            return unpacked;
        if (!unpacking->write_errno && !write_unpacked(unpacking->copy_fd, piece.at, got, offset))
            unpacking->write_errno = errno;
    }
}

static bool unpack_in_order(struct unpacking *unpacking, role_finder *role_of, struct work *work,
                            struct error *error)
{
    struct source *source = unpacking->source;
    struct decoder *decoder = &source->chunks->decoder;
    if (source_is_file(source)) {
        decoder_close(decoder);
        if (!decoder_open(decoder, source->name, source->file_fd, true, error))
            return false;
    } else {
        source->start = 0; /* the copy begins with what is left of the head */
    }
    source->copy_size = 0;
    progress_begin(&work->progress, source->packing ? "unpacking" : "receiving",
                   source_is_file(source) ? (uint64_t)source->opened.st_size : 0);
    if (!source->is_archive)
        return parallel_for(work->threads, UNPACKING_THREADS, unpack_pieces, unpacking, error);
    if (unpacking->write_errno || extract_archive(source, role_of, unpacking->copy_fd, work, error))
        return true;
    unpacking->write_errno = source->copy_errno;
    return source->copy_errno;
}

bool source_unpack(struct source *source, role_finder *role_of, int copy_fd,
                   const char *copy_folder, struct work *work, struct error *error)
{
    struct unpacking unpacking = {.source = source,
                                  .progress = &work->progress,
                                  .copy_fd = copy_fd,
                                  .write_errno = copy_fd < 0 ? errno : 0,
                                  .keeps_seek_points = source->packing == PACKING_GZIP &&
                                                       source_is_file(source) &&
                                                       !source->is_archive};
    source->copy_errno = 0;
    bool done = false;
    if ((unpacking.keeps_seek_points && copy_fd >= 0 &&
         !unpack_gzip_members(source, copy_fd, work, &done, error)) ||
        (!done && !unpack_in_order(&unpacking, role_of, work, error)))
        return false;

    if (!unpacking.write_errno && (ftruncate(copy_fd, (off_t)source->copy_size) != 0 ||
                                   (source->plain_fd = fcntl(copy_fd, F_DUPFD_CLOEXEC, 0)) < 0))
        unpacking.write_errno = errno;
    source->copy_errno = unpacking.write_errno;
    if (source->copy_errno && !unpacking.keeps_seek_points)
        return fail(error,
                    "%s: cannot keep a temporary copy in %s: %s; set TMPDIR to another folder",
                    source->name, copy_folder, strerror(unpacking.write_errno));
    if (source->is_archive)
        return source_show_member(source, source->members.at, error);
    if (!source->size)
        source->size = source->copy_size - MIN(source->start, source->copy_size);
    return true;
}

bool source_unpack_to_scratch(struct source *source, role_finder *role_of, struct work *work,
                              struct error *error)
{
    SCOPED_DESCRIPTOR int fd = -1;
    struct error ignored;
    if (!source_needs_unpacking(source))
        return true;
    scratch_file(&fd, &ignored);
    return source_unpack(source, role_of, fd, scratch_folder(), work, error);
}

void source_adopt_copy(struct source *source, int copy_fd)
{
    struct stat status;
    struct error ignored;
    source->plain_fd = copy_fd;
    if (fstat(copy_fd, &status) == 0 &&
        (source->is_archive ? read_member_list(source, (uint64_t)status.st_size, &ignored) &&
                                  source_show_member(source, source->members.at, &ignored)
                            : (uint64_t)status.st_size == source->copy_size && source->size))
        return;
    close_descriptor(&source->plain_fd);
}

bool source_adopt_members(struct source *source, int copy_fd)
{
    struct source adopted = *source;
    struct stat status;
    struct error ignored;
    memset(&adopted.members, 0, sizeof adopted.members);
    adopted.start = 0;
    adopted.is_archive = true;
    adopted.plain_fd = fcntl(copy_fd, F_DUPFD_CLOEXEC, 0);
    bool is_whole = fstat(adopted.plain_fd, &status) == 0 &&
                    read_member_list(&adopted, (uint64_t)status.st_size, &ignored) &&
                    source_show_member(&adopted, adopted.members.at, &ignored);
    struct source *dropped = is_whole ? source : &adopted;
    if (dropped->plain_fd != source->file_fd)
        close_descriptor(&dropped->plain_fd);
    array_free(&dropped->members);
    if (is_whole) {
        *source = adopted;
        array_free(&source->seek_points);
    }
    return is_whole;
}

enum chunk_state { CHUNK_NEW, CHUNK_SEEN, CHUNK_IN_SCRATCH };

/* With no room for it, the chunk is only inflated again. */
static void remember_chunk(struct unpacked_chunks *chunks, const struct chunk *chunk)
{
    struct error ignored;
    uint8_t *state = &chunks->states.at[chunk->number];
    bool saved = *state == CHUNK_SEEN &&
                 (chunks->scratch_fd >= 0 ||
                  private_file_unnamed(scratch_folder(), &chunks->scratch_fd, &ignored)) &&
                 write_fully(chunks->scratch_fd, chunk->bytes.at, chunk->bytes.count,
                             chunk->number * CHUNK_SIZE);
    *state = saved ? CHUNK_IN_SCRATCH : CHUNK_SEEN;
}

static const struct chunk *find_chunk(const struct source *source, uint64_t number,
                                      struct error *error)
{
    struct unpacked_chunks *chunks = source->chunks;
    struct chunk *chunk = chunks->kept;
    for (struct chunk *kept = chunks->kept; kept < chunks->kept + CHUNKS_KEPT; kept++) {
        if (kept->last_used && kept->number == number) {
            kept->last_used = ++chunks->clock;
            return kept;
        }
        chunk = kept->last_used < chunk->last_used ? kept : chunk;
    }
    size_t size = MIN(CHUNK_SIZE, source->copy_size - number * CHUNK_SIZE);
    size_t got = 0;
    chunk->last_used = 0;
    decoder_seek(&chunks->decoder, &source->seek_points.at[number]);
    if (!array_resize(&chunk->bytes, size, error) ||
        !decoder_read(&chunks->decoder, chunk->bytes.at, size, &got, error) ||
        (got < size && !fail(error, "%s: the file became shorter", source->name)))
        return NULL;
    chunk->number = number;
    remember_chunk(chunks, chunk);
    chunk->last_used = ++chunks->clock;
    return chunk;
}

/* The bytes must lie in one chunk. */
static bool read_in_chunk(const struct source *source, uint64_t offset, uint8_t *bytes, size_t size,
                          struct error *error)
{
    struct unpacked_chunks *chunks = source->chunks;
    if (!array_resize(&chunks->states, source->seek_points.count, error))
        return false;
    if (chunks->states.at[offset / CHUNK_SIZE] == CHUNK_IN_SCRATCH &&
        resident_pread(chunks->scratch_fd, bytes, size, offset) == (ssize_t)size)
        return true;
    const struct chunk *chunk = find_chunk(source, offset / CHUNK_SIZE, error);
    if (chunk)
        memcpy(bytes, chunk->bytes.at + offset % CHUNK_SIZE, size);
    return chunk;
}

bool read_through_seek_points(const struct source *source, uint64_t offset, uint8_t *bytes,
                              size_t size, struct error *error)
{
    bool read = true;
    pthread_mutex_lock(&source->chunks->lock);
    for (size_t done = 0, length = 0; read && done < size; done += length) {
        length = MIN(size - done, CHUNK_SIZE - (offset + done) % CHUNK_SIZE);
        read = read_in_chunk(source, offset + done, bytes + done, length, error);
    }
    pthread_mutex_unlock(&source->chunks->lock);
    return read;
}
