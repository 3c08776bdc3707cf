/* Checked reading of a record's numbers and strings. What a body lacks at its end is 0 or empty. */
#pragma once

#include "base/common.h"
#include "probe/layout.h"

struct body {
    const uint8_t *at;
    const uint8_t *end;
    bool damaged; /* something ran past the end; all that follows is 0 or empty */
};

static inline struct body body_of(const uint8_t *bytes, size_t size)
{
    return (struct body){bytes, bytes + size, false};
}

HOT_INLINE size_t body_size(const struct body *body)
{
    return (size_t)(body->end - body->at);
}

HOT_INLINE uint64_t body_number(struct body *body)
{
    if (body->at == body->end)
        return 0;
    uint64_t number = 0;
#pragma GCC unroll 10
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = *body->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
        if (body->at == body->end)
            break;
    }
    *body = (struct body){body->end, body->end, true};
    return 0;
}

/* For the number of a name, a kind or the like. One too large for that means none. */
HOT_INLINE uint32_t body_small_number(struct body *body)
{
    uint64_t number = body_number(body);
    return number <= UINT32_MAX ? (uint32_t)number : 0;
}

HOT_INLINE struct body body_bytes(struct body *body, uint64_t size)
{
    if (UNLIKELY(size > body_size(body)))
        return *body = (struct body){body->end, body->end, true};
    body->at += size;
    return (struct body){body->at - size, body->at, false};
}

HOT_INLINE struct body body_string(struct body *body)
{
    return body_bytes(body, body_number(body));
}
