/* Writing gigabytes of numbers and short words, at several times the speed of stdio.
 * A failure to write is left in the stream. */
#pragma once

#include "base/digits.h"
#include "base/parallel.h"
#include "base/spool.h"
#include "base/text.h"

struct bulk {
    struct spool *spool;
    ARRAY(char) buffer;
    struct turns *turns; /* NULL unless other threads add to the spool too */
    size_t task;
};

bool bulk_open(struct bulk *bulk, struct spool *spool, struct error *error);
void bulk_flush(struct bulk *bulk);
void bulk_free(struct bulk *bulk);
void bulk_add_past_buffer(struct bulk *bulk, const char *bytes, size_t length);

/* Where up to `most` bytes may be written, which is at most a few thousand. They count once
 * `bulk_advance` has their end. */
HOT_INLINE char *bulk_room(struct bulk *bulk, size_t most)
{
    if (UNLIKELY(bulk->buffer.count + most > bulk->buffer.capacity))
        bulk_flush(bulk);
    return bulk->buffer.at + bulk->buffer.count;
}

HOT_INLINE void bulk_advance(struct bulk *bulk, const char *end)
{
    bulk->buffer.count = (size_t)(end - bulk->buffer.at);
}

HOT_INLINE void bulk_add_bytes(struct bulk *bulk, const char *bytes, size_t length)
{
    if (UNLIKELY(bulk->buffer.count + length > bulk->buffer.capacity)) {
        bulk_add_past_buffer(bulk, bytes, length);
        return;
    }
    memcpy(bulk->buffer.at + bulk->buffer.count, bytes, length);
    bulk->buffer.count += length;
}

HOT_INLINE void bulk_add(struct bulk *bulk, const char *string)
{
    bulk_add_bytes(bulk, string, strlen(string));
}

HOT_INLINE void bulk_add_text(struct bulk *bulk, const struct text *text)
{
    bulk_add_bytes(bulk, text_string(text), text->chars.count);
}

#define NUMBER_ROOM ((size_t)LONGEST_DIGITS + 1)

/* In decimal, and then the character. */
HOT_INLINE char *put_number_and(char *at, uint64_t number, char after)
{
    at = put_decimal(at, number);
    *at = after;
    return at + 1;
}

HOT_INLINE char *put_digit_and(char *at, unsigned digit, char after)
{
    at[0] = (char)('0' + digit);
    at[1] = after;
    return at + 2;
}

HOT_INLINE void bulk_add_number(struct bulk *bulk, uint64_t number, char after)
{
    bulk_advance(bulk, put_number_and(bulk_room(bulk, NUMBER_ROOM), number, after));
}

typedef bool bulk_task(void *context, unsigned worker, size_t index, struct bulk *bulk,
                       struct error *error);

/* Runs tasks on all threads, and writes what they add in the order of the tasks. */
bool bulk_for(struct spool *spool, unsigned threads, size_t count, bulk_task *task, void *context,
              struct error *error);
