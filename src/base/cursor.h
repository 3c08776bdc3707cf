/* A checked position in a source, with a window of the bytes ahead of it. One thread uses it.
 *
 * The window starts small after a jump and doubles while reading stays sequential, so skipped
 * data is mostly never read. */
#pragma once

#include "base/array.h"
#include "base/source.h"

struct cursor {
    const uint8_t *at;   /* the next byte */
    const uint8_t *end;  /* the end of the window, or the limit if that comes first */
    uint64_t end_offset; /* of `end` */
    uint64_t limit;      /* bytes from here on are out of bounds */
    bool overran;        /* the last failure was a read past the limit */

    const struct source *source;
    u8_array window;
    uint64_t window_offset;
    size_t read_ahead;
};

void cursor_init(struct cursor *cursor, const struct source *source);
void cursor_free(struct cursor *cursor);

/* `limit` is at most the source's size, and `offset` at most `limit`. */
void cursor_seek(struct cursor *cursor, uint64_t offset, uint64_t limit);

bool cursor_refill(struct cursor *cursor, size_t size, struct error *error);
bool cursor_skip_far(struct cursor *cursor, uint64_t size, struct error *error);

HOT_INLINE uint64_t cursor_offset(const struct cursor *cursor)
{
    return cursor->end_offset - (uint64_t)(cursor->end - cursor->at);
}

HOT_INLINE bool cursor_at_limit(const struct cursor *cursor)
{
    return UNLIKELY(cursor->at == cursor->end) && cursor->end_offset == cursor->limit;
}

/* Makes `size` bytes readable at `cursor->at`. Earlier pointers into the window become invalid. */
HOT_INLINE bool cursor_need(struct cursor *cursor, size_t size, struct error *error)
{
    return LIKELY((size_t)(cursor->end - cursor->at) >= size) || cursor_refill(cursor, size, error);
}

/* Returns the next `size` bytes and moves past them, or fails with NULL. */
HOT_INLINE const uint8_t *cursor_take(struct cursor *cursor, size_t size, struct error *error)
{
    if (!cursor_need(cursor, size, error))
        return NULL;
    cursor->at += size;
    return cursor->at - size;
}

HOT_INLINE bool cursor_skip(struct cursor *cursor, uint64_t size, struct error *error)
{
    if (UNLIKELY((uint64_t)(cursor->end - cursor->at) < size))
        return cursor_skip_far(cursor, size, error);
    cursor->at += size;
    return true;
}
