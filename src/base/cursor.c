#include "base/cursor.h"

#include <inttypes.h>
#include <string.h>

#define SHORTEST_READ (4 * KIB)
#define LONGEST_READ (256 * KIB) /* stays in a core's second-level cache */

static const uint8_t NO_BYTES[1];

void cursor_init(struct cursor *cursor, const struct source *source)
{
    *cursor = (struct cursor){.source = source, .read_ahead = SHORTEST_READ};
    cursor_seek(cursor, 0, source->size);
}

void cursor_free(struct cursor *cursor)
{
    array_free(&cursor->window);
}

void cursor_seek(struct cursor *cursor, uint64_t offset, uint64_t limit)
{
    uint64_t window_end = cursor->window_offset + cursor->window.count;
    cursor->limit = limit;
    if (offset >= cursor->window_offset && offset < window_end) {
        cursor->end_offset = MIN(window_end, limit);
        cursor->at = cursor->window.at + (offset - cursor->window_offset);
        cursor->end = cursor->at + (cursor->end_offset - offset);
    } else {
        cursor->end_offset = offset;
        cursor->at = cursor->end = NO_BYTES;
    }
}

static bool check_bounds(struct cursor *cursor, uint64_t size, struct error *error)
{
    uint64_t offset = cursor_offset(cursor);
    uint64_t left = cursor->limit - offset;
    cursor->overran = size > left;
    return !cursor->overran ||
           fail_corrupt(cursor->source, offset, error,
                        "a record needs %" PRIu64 " more bytes, but %s ends after %" PRIu64, size,
                        cursor->limit == cursor->source->size ? "the file" : "its section", left);
}

bool cursor_refill(struct cursor *cursor, size_t size, struct error *error)
{
    if (!check_bounds(cursor, size, error))
        return false;
    uint64_t offset = cursor_offset(cursor);
    uint64_t window_end = cursor->window_offset + cursor->window.count;
    bool sequential = offset >= cursor->window_offset && offset <= window_end + SHORTEST_READ;
    cursor->read_ahead = sequential ? MIN(cursor->read_ahead * 2, LONGEST_READ) : SHORTEST_READ;
    size_t length = MIN(MAX(size, cursor->read_ahead), cursor->source->size - offset);

    /* Unread bytes are kept, so that sequential reading never asks the source to go back. */
    size_t kept = sequential && offset < window_end ? MIN(window_end - offset, length) : 0;
    if (kept)
        memmove(cursor->window.at, cursor->window.at + (offset - cursor->window_offset), kept);
    cursor->window_offset = offset;
    bool filled =
        array_resize(&cursor->window, length, error) &&
        source_read(cursor->source, offset + kept, cursor->window.at + kept, length - kept, error);
    if (!filled)
        cursor->window.count = 0;
    cursor_seek(cursor, offset, cursor->limit);
    return filled;
}

bool cursor_skip_far(struct cursor *cursor, uint64_t size, struct error *error)
{
    if (!check_bounds(cursor, size, error))
        return false;
    cursor_seek(cursor, cursor_offset(cursor) + size, cursor->limit);
    return true;
}
