#include "base/digest.h"

#include "base/bytes.h"

#include <string.h>

#define FINAL_ROUNDS 3

HOT_INLINE uint64_t rotate(uint64_t word, unsigned bits)
{
    return word << bits | word >> (64 - bits);
}

HOT_INLINE void mix(uint64_t *v)
{
    v[0] += v[1];
    v[2] += v[3];
    v[1] = rotate(v[1], 13) ^ v[0];
    v[3] = rotate(v[3], 16) ^ v[2];
    v[0] = rotate(v[0], 32) + v[3];
    v[2] += v[1];
    v[1] = rotate(v[1], 17) ^ v[2];
    v[3] = rotate(v[3], 21) ^ v[0];
    v[2] = rotate(v[2], 32);
}

HOT_INLINE void absorb(uint64_t *v, uint64_t word)
{
    v[3] ^= word;
    mix(v);
    v[0] ^= word;
}

HOT_INLINE uint64_t squeeze(uint64_t *v)
{
    for (unsigned round = 0; round < FINAL_ROUNDS; round++)
        mix(v);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

struct digester digest_begin(uint64_t salt)
{
    return (struct digester){.state = {0x736f6d6570736575U ^ salt, 0x646f72616e646f6dU ^ 0xee,
                                       0x6c7967656e657261U ^ salt, 0x7465646279746573U}};
}

void digest_add(struct digester *digester, const uint8_t *bytes, size_t size)
{
    uint64_t v[4]; /* a copy, which `bytes` cannot alias */
    memcpy(v, digester->state, sizeof v);
    size_t whole = size - size % 8;
    for (size_t at = 0; at < whole; at += 8)
        absorb(v, load_le64(bytes + at));
    memcpy(digester->state, v, sizeof v);
    for (size_t at = whole; at < size; at++)
        digester->tail |= (uint64_t)bytes[at] << at % 8 * 8;
    digester->length += size;
}

struct digest digest_end(struct digester *digester)
{
    uint64_t *v = digester->state;
    absorb(v, digester->length << 56 | digester->tail);
    v[2] ^= 0xee;
    uint64_t low = squeeze(v);
    v[1] ^= 0xdd;
    return (struct digest){low, squeeze(v)};
}
