#include "probe/checksum.h"

#include <pthread.h>
#include <string.h>

#define POLYNOMIAL 0x82f63b78U

/* Row n gives the effect of a byte that has n more after it. */
static uint32_t tables[8][256];

static void fill_tables(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (size_t row = 0; row < COUNT_OF(tables); row++) {
            for (int bit = 0; bit < 8; bit++)
                crc = crc >> 1 ^ (crc & 1 ? POLYNOMIAL : 0);
            tables[row][byte] = crc;
        }
    }
}

static uint64_t load_word(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

uint32_t checksum_add_portably(uint32_t checksum, const void *bytes, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
    const uint8_t *at = bytes;
    uint32_t crc = ~checksum;
    for (; size >= 8; size -= 8, at += 8) {
        uint64_t word = load_word(at) ^ crc;
        crc = 0;
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++)
            crc ^= tables[7 - i][word >> 8 * i & 0xff];
    }
    for (; size; size--)
        crc = crc >> 8 ^ tables[0][(crc ^ *at++) & 0xff];
    return ~crc;
}

#ifdef __x86_64__
__attribute__((target("sse4.2,crc32"))) static uint32_t
add_by_instruction(uint32_t checksum, const uint8_t *at, size_t size)
{
    uint64_t crc = ~checksum;
    for (; size >= 8; size -= 8, at += 8)
        crc = __builtin_ia32_crc32di(crc, load_word(at));
    for (; size; size--)
        crc = __builtin_ia32_crc32qi((uint32_t)crc, *at++);
    return ~(uint32_t)crc;
}
#endif

uint32_t checksum_add(uint32_t checksum, const void *bytes, size_t size)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("sse4.2"))
        return add_by_instruction(checksum, bytes, size);
#endif
    return checksum_add_portably(checksum, bytes, size);
}
