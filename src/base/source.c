#include "base/source.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <isa-l/crc64.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FINGERPRINT_SAMPLE 4096

bool source_open(struct source *source, const char *path, struct error *error)
{
    *source = (struct source){.name = path, .fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (source->fd < 0 || fstat(source->fd, &source->opened) != 0)
        return fail(error, "%s: %s", path, strerror(errno));
    if (S_ISDIR(source->opened.st_mode))
        return fail(error, "%s: is a folder, not a heap dump", path);
    if (!S_ISREG(source->opened.st_mode))
        return fail(error, "%s: is not a regular file; save the dump to one first", path);
    source->size = (uint64_t)source->opened.st_size;
    return source->size || fail(error, "%s: the file is empty", path);
}

void source_close(struct source *source)
{
    if (source->name && source->fd >= 0)
        close(source->fd);
    source->fd = -1;
}

bool source_read(const struct source *source, uint64_t offset, void *bytes, size_t size,
                 struct error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(source->fd, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            return fail(error, "%s: cannot read at offset %" PRIu64 ": %s", source->name,
                        offset + done, got ? strerror(errno) : "the file became shorter");
    }
    return true;
}

bool source_fingerprint(const struct source *source, uint64_t *fingerprint, struct error *error)
{
    const struct stat *status = &source->opened;
    /* The ends of the file tell apart two dumps written within one tick of a coarse clock. */
    struct {
        uint64_t status[7];
        uint8_t head[FINGERPRINT_SAMPLE];
        uint8_t tail[FINGERPRINT_SAMPLE];
    } identity = {.status = {status->st_dev, status->st_ino, source->size,
                             (uint64_t)status->st_mtim.tv_sec, (uint64_t)status->st_mtim.tv_nsec,
                             (uint64_t)status->st_ctim.tv_sec, (uint64_t)status->st_ctim.tv_nsec}};
    size_t sample = MIN(source->size, FINGERPRINT_SAMPLE);
    if (!source_read(source, 0, identity.head, sample, error) ||
        !source_read(source, source->size - sample, identity.tail, sample, error))
        return false;
    *fingerprint = crc64_ecma_refl(0, (const uint8_t *)&identity, sizeof identity);
    return true;
}

bool source_check_unchanged(const struct source *source, struct error *error)
{
    struct stat now;
    if (fstat(source->fd, &now) == 0 && now.st_size == source->opened.st_size &&
        now.st_mtim.tv_sec == source->opened.st_mtim.tv_sec &&
        now.st_mtim.tv_nsec == source->opened.st_mtim.tv_nsec)
        return true;
    return fail(error, "%s: the file changed while it was being read; is it still being written?",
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
    error_set(error, false, "%s: corrupt at offset %" PRIu64 ": %s", source->name, offset, cause);
}
