/* Numbers exactly as V8 writes them, by vector code: up to eight digits, perhaps a newline, and a
 * comma. Whole blocks are checked at once, so no number needs a check of its own. */
#include "formats/v8/numbers.h"

#include "base/common.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>

/* NOLINTBEGIN(portability-simd-intrinsics) */
#define VECTORISED __attribute__((target("avx2,bmi")))
#define BLOCK 64
#define MOST_IN_BLOCK (BLOCK / 2)
#define USUAL_IN_BLOCK 20
#define CONVERTED_AT_ONCE 1024 /* while they are in the first-level cache */

/* A bit for each byte of a block. */
struct classes {
    uint64_t digits;
    uint64_t commas;
    uint64_t newlines;
};

VECTORISED HOT_INLINE uint64_t bits_of(__m256i low, __m256i high)
{
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

VECTORISED HOT_INLINE __m256i equal_to(__m256i bytes, char wanted)
{
    return _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(wanted));
}

VECTORISED HOT_INLINE __m256i are_digits(__m256i bytes)
{
    __m256i values = _mm256_xor_si256(bytes, _mm256_set1_epi8('0'));
    return _mm256_cmpeq_epi8(_mm256_min_epu8(values, _mm256_set1_epi8(9)), values);
}

VECTORISED HOT_INLINE struct classes classify(const uint8_t *block)
{
    __m256i low = _mm256_loadu_si256((const __m256i *)block);
    __m256i high = _mm256_loadu_si256((const __m256i *)block + 1);
    return (struct classes){bits_of(are_digits(low), are_digits(high)),
                            bits_of(equal_to(low, ','), equal_to(high, ',')),
                            bits_of(equal_to(low, '\n'), equal_to(high, '\n'))};
}

/* The bytes that come just after one of `bits`, given the same of the block before. */
HOT_INLINE uint64_t following(uint64_t bits, uint64_t before)
{
    return bits << 1 | before >> 63;
}

HOT_INLINE bool is_plain(struct classes block, struct classes before)
{
    uint64_t after_digit = following(block.digits, before.digits);
    uint64_t after_newline = following(block.newlines, before.newlines);
    uint64_t allowed = (block.digits & ~after_newline) | (block.newlines & after_digit) |
                       (block.commas & (after_digit | after_newline));
    unsigned __int128 ninth_digits = (unsigned __int128)block.digits << 64 | before.digits;
    ninth_digits &= ninth_digits << 1;
    ninth_digits &= ninth_digits << 2;
    ninth_digits &= ninth_digits << 4;
    ninth_digits &= ninth_digits << 1;
    return (allowed & ~(uint64_t)(ninth_digits >> 64)) == UINT64_MAX;
}

/* Copies the eight bytes before each of the first `count` ends, and rubbish if there are fewer. */
VECTORISED HOT_INLINE uint64_t copy_tails(const uint8_t *block, uint64_t ends, uint64_t *tails,
                                          size_t count)
{
#pragma GCC unroll 32
    for (size_t i = 0; i < count; i++, ends &= ends - 1)
        memcpy(&tails[i], block + _tzcnt_u64(ends) - sizeof *tails, sizeof *tails);
    return ends;
}

/* Replaces each tail by the value of the digits that it ends in. Goes up to three past `end`. */
VECTORISED static void convert(uint64_t *tails, const uint64_t *end)
{
    for (; tails < end; tails += 4) {
        __m256i text = _mm256_loadu_si256((const __m256i *)tails);
        __m256i foreign = equal_to(are_digits(text), 0);
        foreign = _mm256_or_si256(foreign, _mm256_srli_epi64(foreign, 8));
        foreign = _mm256_or_si256(foreign, _mm256_srli_epi64(foreign, 16));
        foreign = _mm256_or_si256(foreign, _mm256_srli_epi64(foreign, 32));
        __m256i ones = _mm256_andnot_si256(foreign, _mm256_xor_si256(text, _mm256_set1_epi8('0')));
        __m256i twos = _mm256_maddubs_epi16(ones, _mm256_set1_epi16(1 << 8 | 10));
        __m256i fours = _mm256_madd_epi16(twos, _mm256_set1_epi32(1 << 16 | 100));
        __m256i eights = _mm256_add_epi64(_mm256_mul_epu32(fours, _mm256_set1_epi64x(10000)),
                                          _mm256_srli_epi64(fours, 32));
        _mm256_storeu_si256((__m256i *)tails, eights);
    }
}

VECTORISED static const uint8_t *parse_blocks(const uint8_t *start, const uint8_t *end,
                                              uint64_t **numbers, const uint64_t *numbers_end)
{
    const uint8_t *block = start;
    uint64_t *next = *numbers;
    uint64_t *unconverted = next;
    struct classes before = {0};
    for (; end - block >= BLOCK && numbers_end - next >= MOST_IN_BLOCK + 4; block += BLOCK) {
        struct classes classes = classify(block);
        if (!is_plain(classes, before))
            break;
        uint64_t ends = ~classes.digits & following(classes.digits, before.digits);
        /* A fixed count spares a branch that could not be predicted. */
        uint64_t further = copy_tails(block, ends, next, USUAL_IN_BLOCK);
        if (further)
            copy_tails(block, further, next + USUAL_IN_BLOCK, MOST_IN_BLOCK - USUAL_IN_BLOCK);
        next += __builtin_popcountll(ends);
        before = classes;
        if (next - unconverted >= CONVERTED_AT_ONCE) {
            convert(unconverted, unconverted + CONVERTED_AT_ONCE);
            unconverted += CONVERTED_AT_ONCE;
        }
    }
    convert(unconverted, next);
    /* A number whose comma was not reached is left for the caller. */
    *numbers = next - (before.newlines >> 63);
    return block - (before.commas ? __builtin_clzll(before.commas) : 0);
}
/* NOLINTEND(portability-simd-intrinsics) */

const uint8_t *parse_plain_numbers(const uint8_t *start, const uint8_t *end, uint64_t **numbers,
                                   const uint64_t *numbers_end)
{
    bool is_able = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi");
    return is_able ? parse_blocks(start, end, numbers, numbers_end) : start;
}

#else

const uint8_t *parse_plain_numbers(const uint8_t *start, const uint8_t *end, uint64_t **numbers,
                                   const uint64_t *numbers_end)
{
    (void)end, (void)numbers, (void)numbers_end;
    return start;
}

#endif
