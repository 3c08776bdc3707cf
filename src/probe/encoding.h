/* Writing the format's numbers and strings. The caller has made room; each returns the end. */
#pragma once

#include "holdfast/probe.h"
#include "probe/layout.h"

#include <string.h>
#include <sys/uio.h>

HOT_INLINE uint8_t *put_number(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    return at;
}

HOT_INLINE uint8_t *put_numbers(uint8_t *at, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        at = put_number(at, numbers[i]);
    return at;
}

static inline uint8_t *put_parts(uint8_t *at, const struct iovec *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (parts[i].iov_len)
            at = mempcpy(at, parts[i].iov_base, parts[i].iov_len);
    return at;
}

static inline struct iovec part_between(uint8_t *begin, const uint8_t *end)
{
    return (struct iovec){begin, (size_t)(end - begin)};
}

/* NULL is the empty string. */
static inline struct iovec part_of_name(const char *name)
{
    return (struct iovec){(char *)name, name ? strnlen(name, HF_LONGEST_NAME) : 0};
}

static inline uint8_t *put_string(uint8_t *at, struct iovec string)
{
    return put_parts(put_number(at, string.iov_len), &string, 1);
}
