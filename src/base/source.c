#include "base/source.h"

#include "base/confinement.h"
#include "base/os.h"
#include "base/resident.h"
#include "base/text.h"
#include "base/unpacking.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <isa-l/crc64.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TAIL_PIECE (64 * KIB)

/* A path that goes on past a file names something in that file. */
static int open_path(struct source *source, const char *path)
{
    int fd = open_input(path, O_RDONLY | O_CLOEXEC);
    char archive[PATH_MAX];
    snprintf(archive, sizeof archive, "%s", path);
    for (char *slash; fd < 0 && errno == ENOTDIR && (slash = strrchr(archive, '/'));) {
        *slash = '\0';
        source->wanted = path + (slash + 1 - archive);
        fd = open_input(archive, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    }
    return fd;
}

static bool open_file(struct source *source, const char *path, struct error *error)
{
    bool standard_input = strcmp(path, "-") == 0;
    source->name = standard_input ? "standard input" : path;
    source->plain_fd = -1;
    source->file_fd =
        standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open_path(source, path);
    if (source->file_fd < 0 || fstat(source->file_fd, &source->opened) != 0)
        return fail_as(error, ERROR_IO, "%s: %s", source->name, strerror(errno));
    if (S_ISDIR(source->opened.st_mode))
        return fail_as(error, ERROR_IO, "%s: is a folder, not a file", source->name);
    return !isatty(source->file_fd) ||
           fail(error, "%s: is a terminal; pipe a dump in, or name a file", source->name);
}

static uint64_t take_fingerprint(const struct source *source)
{
    const struct stat *status = &source->opened;
    const uint64_t identity[] = {
        (uint64_t)status->st_dev,          status->st_ino,
        (uint64_t)status->st_size,         (uint64_t)status->st_mtim.tv_sec,
        (uint64_t)status->st_mtim.tv_nsec, (uint64_t)status->st_ctim.tv_sec,
        (uint64_t)status->st_ctim.tv_nsec, source->wanted ? hash_string(source->wanted) : 0};
    /* The head tells apart two dumps written within one tick of a coarse clock. */
    return crc64_ecma_refl(crc64_ecma_refl(0, source->head, source->head_size),
                           (const uint8_t *)identity, sizeof identity);
}

bool source_open(struct source *source, const char *path, struct error *error)
{
    if (!open_file(source, path, error))
        return false;
    if (!(source->chunks = calloc(1, sizeof *source->chunks)))
        return fail_memory(error);
    pthread_mutex_init(&source->chunks->lock, NULL);
    source->chunks->scratch_fd = -1;
    struct decoder *decoder = &source->chunks->decoder;
    if (!decoder_open(decoder, source->name, source->file_fd, source_is_file(source), error) ||
        !decoder_read(decoder, source->head, sizeof source->head, &source->head_size, error))
        return false;
    source->packing = decoder->packing;
    source->fingerprint = take_fingerprint(source);
    source->is_archive =
        source->packing > PACKING_ZSTD || packing_of(source->head, source->head_size, &(size_t){0});
    if (source->wanted && !source->is_archive)
        return fail(error, "%s: %s", source->name, strerror(ENOTDIR));
    if (!source->packing && source_is_file(source)) {
        source->plain_fd = source->file_fd;
        source->size = (uint64_t)source->opened.st_size;
    }
    return source->head_size ||
           fail(error, "%s: the file is %s", source->name,
                source->packing ? "compressed, and empty or cut short before any data" : "empty");
}

void source_close(struct source *source)
{
    if (!source->name)
        return;
    if (source->plain_fd >= 0 && source->plain_fd != source->file_fd)
        close(source->plain_fd);
    if (source->file_fd >= 0)
        close(source->file_fd);
    if (source->chunks) {
        decoder_close(&source->chunks->decoder);
        array_free(&source->chunks->states);
        if (source->chunks->scratch_fd >= 0)
            close(source->chunks->scratch_fd);
        for (size_t i = 0; i < CHUNKS_KEPT; i++)
            array_free(&source->chunks->kept[i].bytes);
    }
    free(source->chunks);
    array_free(&source->seek_points);
    array_free(&source->members);
    source->name = NULL;
}

bool source_read(const struct source *source, uint64_t offset, void *bytes, size_t size,
                 struct error *error)
{
    if (source->plain_fd < 0)
        return read_through_seek_points(source, source->start + offset, bytes, size, error);
    for (size_t done = 0; done < size;) {
        ssize_t got =
            resident_pread(source->plain_fd, (char *)bytes + done,
                           MIN(size - done, OS_LONGEST_TRANSFER), source->start + offset + done);
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            return fail_as(error, ERROR_IO, "%s: cannot read at offset %" PRIu64 ": %s",
                           source->name, offset + done,
                           got ? strerror(errno) : "the file became shorter");
    }
    return true;
}

void source_skip(struct source *source, size_t count)
{
    assert(count <= source->head_size);
    source->head_size -= count;
    memmove(source->head, source->head + count, source->head_size);
    source->start += count;
    source->size -= MIN(source->size, count);
}

/* Moves `*end` back past what `count` finds there. */
static bool move_back(const struct source *source, size_t (*count)(const uint8_t *, size_t),
                      size_t size, uint64_t *end, struct error *error)
{
    uint8_t bytes[TAIL_PIECE];
    size = MIN(size, *end);
    if (!source_read(source, *end - size, bytes, size, error))
        return false;
    *end -= count(bytes, size);
    return true;
}

static bool move_back_past_zeros(const struct source *source, uint64_t *end, struct error *error)
{
    for (uint64_t before = *end + TAIL_PIECE; before - *end == TAIL_PIECE;) {
        before = *end;
        if (!move_back(source, trailing_zeros, TAIL_PIECE, end, error))
            return false;
    }
    return true;
}

bool source_find_tail(const struct source *source, enum tail kind, uint64_t *start,
                      struct error *error)
{
    char last = 0;
    *start = source->size;
    if (!move_back_past_zeros(source, start, error) ||
        (kind == TAIL_LINES && *start && !source_read(source, *start - 1, &last, 1, error)))
        return false;
    return (kind != TAIL_TEXT && last != '\n') ||
           (move_back(source, trailing_text, LONGEST_STRAY_TEXT, start, error) &&
            move_back_past_zeros(source, start, error));
}

bool source_show_member(struct source *source, const struct archive_member *member,
                        struct error *error)
{
    source->start = member->offset;
    source->size = member->size;
    source->head_size = MIN(member->size, sizeof source->head);
    return source_read(source, 0, source->head, source->head_size, error) &&
           (member->size || fail(error, "%s: the file is empty", source->name));
}

const char *source_file_name(const struct source *source)
{
    bool has_own = source->members.count && source->members.at[0].name[0];
    return file_name_of(has_own ? source->members.at[0].name : source->name);
}

void source_member_as_neighbour(const struct source *source, size_t index,
                                struct neighbour *neighbour)
{
    neighbour->archive = source;
    neighbour->member = &source->members.at[index];
    snprintf(neighbour->path, sizeof neighbour->path, "%s", neighbour->member->name);
}

bool neighbour_open(struct source *source, const struct neighbour *neighbour, struct error *error)
{
    struct stat status;
    if (!neighbour->archive)
        return ((stat(neighbour->path, &status) == 0 && S_ISREG(status.st_mode)) ||
                fail(error, "%s: is not a file", neighbour->path)) &&
               source_open(source, neighbour->path, error);
    source->name = neighbour->path;
    source->file_fd = -1;
    source->plain_fd = fcntl(neighbour->archive->plain_fd, F_DUPFD_CLOEXEC, 0);
    return (source->plain_fd >= 0 || fail(error, "%s: %s", source->name, strerror(errno))) &&
           source_show_member(source, neighbour->member, error);
}

uint64_t neighbour_fingerprint(const struct neighbour *neighbour)
{
    SCOPED(source_close) struct source source = {0};
    struct error ignored;
    return hash_string(file_name_of(neighbour->path)) +
           (neighbour_open(&source, neighbour, &ignored) ? source.fingerprint : 0);
}

bool source_check_unchanged(const struct source *source, struct error *error)
{
    struct stat now;
    if (!source_is_file(source) ||
        (fstat(source->file_fd, &now) == 0 &&
         (source->may_grow ? now.st_size >= source->opened.st_size
                           : now.st_size == source->opened.st_size &&
                                 now.st_mtim.tv_sec == source->opened.st_mtim.tv_sec &&
                                 now.st_mtim.tv_nsec == source->opened.st_mtim.tv_nsec)))
        return true;
    return fail_as(error, ERROR_IO,
                   "%s: the file changed while it was being read; is it still being written?",
                   source->name);
}

void source_error(const struct source *source, uint64_t offset, struct error *error,
                  const char *format, ...)
{
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    error_set(error, ERROR_FAILED, "%s: corrupt at offset %" PRIu64 "%s: %s", source->name, offset,
              source->packing ? " of the unpacked data" : "", cause);
}
