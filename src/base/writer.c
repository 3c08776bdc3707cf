#include "base/writer.h"

#include "base/os.h"
#include "base/private_file.h"

#include <errno.h>
#include <unistd.h>

#define BUFFER_SIZE MIB
#define SHORTEST_HOLE (64 * KIB)

void writer_free(struct writer *writer)
{
    array_free(&writer->buffer);
}

static bool fail_to_write(const struct writer *writer, struct error *error)
{
    return fail(error, "cannot write %s: %s", writer->name, strerror(errno));
}

bool writer_flush(struct writer *writer, struct error *error)
{
    size_t size = writer->buffer.count;
    if (!write_fully(writer->fd, writer->buffer.at, size, writer->offset))
        return fail_to_write(writer, error);
    /* The disk then works alongside us, and little is left for the final sync. */
    if (size >= BUFFER_SIZE / 2)
        os_begin_writeback(writer->fd, writer->offset, size);
    writer->offset += size;
    writer->buffer.count = 0;
    return true;
}

bool writer_make_room(struct writer *writer, size_t size, struct error *error)
{
    return writer_flush(writer, error) &&
           array_reserve(&writer->buffer, MAX(size + WRITER_SLACK, BUFFER_SIZE), error);
}

bool writer_seek(struct writer *writer, uint64_t offset, struct error *error)
{
    if (offset == writer_offset(writer))
        return true;
    if (!writer_flush(writer, error))
        return false;
    writer->offset = offset;
    return true;
}

bool writer_add_zeros(struct writer *writer, uint64_t size, struct error *error)
{
    if (size >= SHORTEST_HOLE)
        return writer_seek(writer, writer_offset(writer) + size, error);
    uint8_t *zeros = writer_take(writer, size, error);
    return zeros && memset(zeros, 0, size);
}

bool writer_finish(struct writer *writer, struct error *error)
{
    return writer_flush(writer, error) &&
           (ftruncate(writer->fd, (off_t)writer->offset) == 0 || fail_to_write(writer, error));
}
