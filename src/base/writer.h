/* Buffered writing at a position in a new file. One thread uses it; several may share the file.
 *
 * What is never written reads as zeros, so a long run of them is left as a hole. */
#pragma once

#include "base/array.h"

#include <string.h>

/* Past the room that was asked for, this many more bytes may be read and spoiled. */
#define WRITER_SLACK 8

struct writer {
    int fd;
    const char *name; /* of the file, for errors */
    uint64_t offset;  /* of the buffer's first byte */
    u8_array buffer;
};

void writer_free(struct writer *writer);
bool writer_flush(struct writer *writer, struct error *error);
bool writer_make_room(struct writer *writer, size_t size, struct error *error);
bool writer_seek(struct writer *writer, uint64_t offset, struct error *error);
bool writer_add_zeros(struct writer *writer, uint64_t size, struct error *error);

/* Makes the file end at the writer's position. */
bool writer_finish(struct writer *writer, struct error *error);

HOT_INLINE uint64_t writer_offset(const struct writer *writer)
{
    return writer->offset + writer->buffer.count;
}

/* Moves past the next `size` bytes and returns them to be filled in, or fails with NULL. */
HOT_INLINE uint8_t *writer_take(struct writer *writer, size_t size, struct error *error)
{
    u8_array *buffer = &writer->buffer;
    if (UNLIKELY(buffer->count + size + WRITER_SLACK > buffer->capacity) &&
        !writer_make_room(writer, size, error))
        return NULL;
    buffer->count += size;
    return buffer->at + buffer->count - size;
}

/* Returns the copy, which may be changed until the writer's next use, or fails with NULL. */
HOT_INLINE uint8_t *writer_add(struct writer *writer, const void *bytes, size_t size,
                               struct error *error)
{
    uint8_t *copy = writer_take(writer, size, error);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

static inline bool writer_add_string(struct writer *writer, const char *string, struct error *error)
{
    return writer_add(writer, string, strlen(string), error);
}
