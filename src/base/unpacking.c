#include "base/unpacking.h"

#include "base/gzip_members.h"
#include "base/private_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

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
    *offset = source->size;
    *got = 0;
    if (unpacking->ended || (unpacking->write_errno && !unpacking->keeps_seek_points))
        return true;
    unpacking->ended = true;
    if (MAX(source->size, decoder->declared_size) > MAX_UNPACKED_SIZE)
        return fail(error, "%s: it unpacks to more than 1 TiB, which is the limit", source->name);
    if (unpacking->keeps_seek_points && source->size % CHUNK_SIZE == 0) {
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
    source->size += *got;
    unpacking->ended = *got < PIECE_SIZE;
    unpacking->progress->done = decoder_packed_offset(decoder);
    return true;
}

/* Empty arrays can be most of a heap, and holes take no disk. */
bool write_unpacked(int copy_fd, const uint8_t *bytes, size_t size, uint64_t offset)
{
    bool is_all_zeros = !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
    return is_all_zeros || write_fully(copy_fd, bytes, size, offset);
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

static bool unpack_in_order(struct unpacking *unpacking, struct work *work, struct error *error)
{
    struct source *source = unpacking->source;
    struct decoder *decoder = &source->chunks->decoder;
    if (source_is_file(source)) {
        decoder_close(decoder);
        if (!decoder_open(decoder, source->name, source->file_fd, true, error))
            return false;
    }
    source->size = 0;
    progress_begin(&work->progress, source->packing ? "unpacking" : "receiving",
                   source_is_file(source) ? (uint64_t)source->opened.st_size : 0);
    return parallel_for(work->threads, UNPACKING_THREADS, unpack_pieces, unpacking, error);
}

bool source_unpack(struct source *source, int copy_fd, const char *copy_folder, struct work *work,
                   struct error *error)
{
    struct unpacking unpacking = {.source = source,
                                  .progress = &work->progress,
                                  .copy_fd = copy_fd,
                                  .write_errno = copy_fd < 0 ? errno : 0,
                                  .keeps_seek_points =
                                      source->packing == PACKING_GZIP && source_is_file(source)};
    bool done = false;
    if ((unpacking.keeps_seek_points && copy_fd >= 0 &&
         !unpack_gzip_members(source, copy_fd, work, &done, error)) ||
        (!done && !unpack_in_order(&unpacking, work, error)))
        return false;

    if (!unpacking.write_errno && (ftruncate(copy_fd, (off_t)source->size) != 0 ||
                                   (source->plain_fd = fcntl(copy_fd, F_DUPFD_CLOEXEC, 0)) < 0))
        unpacking.write_errno = errno;
    return !unpacking.write_errno || unpacking.keeps_seek_points ||
           fail(error, "%s: cannot keep a temporary copy in %s: %s; set TMPDIR to another folder",
                source->name, copy_folder, strerror(unpacking.write_errno));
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
    size_t size = MIN(CHUNK_SIZE, source->size - number * CHUNK_SIZE);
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
        pread(chunks->scratch_fd, bytes, size, (off_t)offset) == (ssize_t)size)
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
