/* A 128-bit digest, wide enough to stand for the bytes themselves: SipHash-1-3 with a fixed key. */
#pragma once

#include "base/common.h"

struct digest {
    uint64_t low;
    uint64_t high;
};

struct digester {
    uint64_t state[4];
    uint64_t tail; /* the bytes after the last whole word */
    uint64_t length;
};

/* Equal bytes have unrelated digests under different salts. */
struct digester digest_begin(uint64_t salt);

/* The size of every piece but the last must be a multiple of 8. */
void digest_add(struct digester *digester, const uint8_t *bytes, size_t size);
struct digest digest_end(struct digester *digester);

static inline struct digest digest_of(uint64_t salt, const void *bytes, size_t size)
{
    struct digester digester = digest_begin(salt);
    digest_add(&digester, bytes, size);
    return digest_end(&digester);
}

static inline bool digests_equal(struct digest a, struct digest b)
{
    return a.low == b.low && a.high == b.high;
}
