/* Writing gigabytes of numbers and short words, at several times the speed of stdio.
 * A failure to write is left in the stream. */
#pragma once

#include "base/parallel.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

struct bulk_order;

struct bulk {
    FILE *out;
    ARRAY(char) buffer;
    struct bulk_order *order; /* NULL unless other threads write to the stream too */
    size_t task;
};

bool bulk_open(struct bulk *bulk, FILE *out, struct error *error);
void bulk_flush(struct bulk *bulk);
void bulk_free(struct bulk *bulk);
void bulk_add_past_buffer(struct bulk *bulk, const char *bytes, size_t length);

HOT_INLINE void bulk_add_bytes(struct bulk *bulk, const char *bytes, size_t length)
{
    if (UNLIKELY(bulk->buffer.count + length > bulk->buffer.capacity)) {
        bulk_add_past_buffer(bulk, bytes, length);
        return;
    }
    memcpy(array_end(&bulk->buffer), bytes, length);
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

/* In decimal, and then the character. */
HOT_INLINE void bulk_add_number(struct bulk *bulk, uint64_t number, char after)
{
    enum { LONGEST = sizeof "18446744073709551615" };
    if (UNLIKELY(bulk->buffer.count + LONGEST > bulk->buffer.capacity))
        bulk_flush(bulk);
    char digits[2 * LONGEST] = {[LONGEST - 1] = after};
    size_t first = LONGEST - 1;
    do
        digits[--first] = (char)('0' + number % 10);
    while (number /= 10);
    /* A copy of fixed length is no call. */
    memcpy(array_end(&bulk->buffer), digits + first, LONGEST);
    bulk->buffer.count += LONGEST - first;
}

typedef bool bulk_task(void *context, unsigned worker, size_t index, struct bulk *bulk,
                       struct error *error);

/* Runs tasks on all threads, and writes what they add in the order of the tasks. */
bool bulk_for(FILE *out, unsigned threads, size_t count, bulk_task *task, void *context,
              struct error *error);
