#include "base/source.h"

#include "base/unpacking.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <isa-l/crc64.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool open_file(struct source *source, const char *path, struct error *error)
{
    bool standard_input = strcmp(path, "-") == 0;
    source->name = standard_input ? "standard input" : path;
    source->plain_fd = -1;
    source->file_fd =
        standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (source->file_fd < 0 || fstat(source->file_fd, &source->opened) != 0)
        return fail_as(error, ERROR_IO, "%s: %s", source->name, strerror(errno));
    if (S_ISDIR(source->opened.st_mode))
        return fail_as(error, ERROR_IO, "%s: is a folder, not a file", source->name);
    return !isatty(source->file_fd) ||
           fail(error, "%s: is a terminal; pipe a dump in, or name a file", source->name);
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
    source->name = NULL;
}

void source_adopt_copy(struct source *source, int copy_fd)
{
    source->plain_fd = copy_fd;
}

bool source_read(const struct source *source, uint64_t offset, void *bytes, size_t size,
                 struct error *error)
{
    if (source->plain_fd < 0)
        return read_through_seek_points(source, offset, bytes, size, error);
    for (size_t done = 0; done < size;) {
        ssize_t got =
            pread(source->plain_fd, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            return fail_as(error, ERROR_IO, "%s: cannot read at offset %" PRIu64 ": %s",
                           source->name, offset + done,
                           got ? strerror(errno) : "the file became shorter");
    }
    return true;
}

uint64_t source_fingerprint(const struct source *source)
{
    const struct stat *status = &source->opened;
    const uint64_t identity[] = {status->st_dev,
                                 status->st_ino,
                                 (uint64_t)status->st_size,
                                 (uint64_t)status->st_mtim.tv_sec,
                                 (uint64_t)status->st_mtim.tv_nsec,
                                 (uint64_t)status->st_ctim.tv_sec,
                                 (uint64_t)status->st_ctim.tv_nsec};
    /* The head tells apart two dumps written within one tick of a coarse clock. */
    return crc64_ecma_refl(crc64_ecma_refl(0, source->head, source->head_size),
                           (const uint8_t *)identity, sizeof identity);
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
