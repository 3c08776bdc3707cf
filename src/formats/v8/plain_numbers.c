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

/* A number whose comma was not reached is left for the caller. */
HOT_INLINE const uint8_t *stop_after(struct classes last, const uint8_t *end, uint64_t **numbers)
{
    *numbers -= last.newlines >> 63;
    return end - (last.commas ? __builtin_clzll(last.commas) : 0);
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
    *numbers = next;
    return stop_after(before, block, numbers);
}

#define WIDELY_VECTORISED __attribute__((target("avx512bw,avx512cd,avx512vbmi,avx512vbmi2,bmi")))

/* The values of eight numbers. `places` has, for each, those of the eight bytes before its end in
 * the two blocks, whose digits are values and whose other bytes have the top bit set. */
WIDELY_VECTORISED HOT_INLINE __m512i convert_eight(__m512i earlier, __m512i block, __m512i places)
{
    __m512i tails = _mm512_permutex2var_epi8(earlier, places, block);
    __m512i digit_bits = _mm512_lzcnt_epi64(_mm512_and_si512(tails, _mm512_set1_epi8(INT8_MIN)));
    __m512i ones = _mm512_andnot_si512(_mm512_srlv_epi64(_mm512_set1_epi8(-1), digit_bits), tails);
    __m512i twos = _mm512_maddubs_epi16(ones, _mm512_set1_epi16(1 << 8 | 10));
    __m512i fours = _mm512_madd_epi16(twos, _mm512_set1_epi32(1 << 16 | 100));
    return _mm512_add_epi64(_mm512_mul_epu32(fours, _mm512_set1_epi64(10000)),
                            _mm512_srli_epi64(fours, 32));
}

/* The same as `parse_blocks`, with instructions that gather the tails too. */
WIDELY_VECTORISED static const uint8_t *parse_blocks_widely(const uint8_t *start,
                                                            const uint8_t *end, uint64_t **numbers,
                                                            const uint64_t *numbers_end)
{
    const int64_t EACH = 0x0101010101010101;
    const __m512i lanes =
        _mm512_setr_epi64(0, EACH, 2 * EACH, 3 * EACH, 4 * EACH, 5 * EACH, 6 * EACH, 7 * EACH);
    const __m512i in_lane = _mm512_set1_epi64(0x0706050403020100);
    const __m512i bytes_in_order = _mm512_add_epi8(_mm512_slli_epi64(lanes, 3), in_lane);
    const __m512i look_back = _mm512_add_epi8(in_lane, _mm512_set1_epi8(BLOCK - 8));
    const __m512i foreign = _mm512_set1_epi8(INT8_MIN);
    const uint8_t *block = start;
    uint64_t *next = *numbers;
    struct classes before = {0};
    for (__m512i earlier = foreign; end - block >= BLOCK && numbers_end - next >= MOST_IN_BLOCK;
         block += BLOCK) {
        __m512i text = _mm512_loadu_si512(block);
        __m512i values = _mm512_xor_si512(text, _mm512_set1_epi8('0'));
        struct classes classes = {_mm512_cmple_epu8_mask(values, _mm512_set1_epi8(9)),
                                  _mm512_cmpeq_epi8_mask(text, _mm512_set1_epi8(',')),
                                  _mm512_cmpeq_epi8_mask(text, _mm512_set1_epi8('\n'))};
        if (!is_plain(classes, before))
            break;
        values = _mm512_mask_blend_epi8(classes.digits, foreign, values);
        uint64_t ends = ~classes.digits & following(classes.digits, before.digits);
        __m512i end_places = _mm512_maskz_compress_epi8(ends, bytes_in_order);
        int count = __builtin_popcountll(ends);
        /* As many as a block mostly has spare a branch that could not be predicted. */
        for (int first = 0; first < MOST_IN_BLOCK && (first < 16 || first < count); first += 8) {
            __m512i own = _mm512_add_epi8(lanes, _mm512_set1_epi8((char)first));
            __m512i places = _mm512_add_epi8(_mm512_permutexvar_epi8(own, end_places), look_back);
            _mm512_storeu_si512(next + first, convert_eight(earlier, values, places));
        }
        next += count;
        before = classes;
        earlier = values;
    }
    *numbers = next;
    return stop_after(before, block, numbers);
}
/* NOLINTEND(portability-simd-intrinsics) */
#endif

plain_parser *plain_parser_of(enum vector_width width)
{
#ifdef __x86_64__
    if (width >= VECTORS_512 && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512vbmi") &&
        __builtin_cpu_supports("avx512vbmi2"))
        return parse_blocks_widely;
    if (width >= VECTORS_256 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi"))
        return parse_blocks;
#else
    (void)width;
#endif
    return NULL;
}
