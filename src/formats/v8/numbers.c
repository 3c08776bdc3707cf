#include "formats/v8/numbers.h"

#include "base/bytes.h"
#include "formats/v8/json.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define BLOCK 64
#define BLOCKS_AT_ONCE 64
#define LONGEST_PIECE (16 * MIB)
#define STRETCH (256 * KIB)
#define MOST_STRETCHES 32
#define MOST_SURVEYORS 8
#define EACH_BYTE(value) (0x0101010101010101U * (value))

/* Finds the commas in `blocks` blocks of 64 bytes, a bit for each byte. */
typedef void comma_finder(const uint8_t *bytes, size_t blocks, uint64_t *masks);

static void find_commas_portably(const uint8_t *bytes, size_t blocks, uint64_t *masks)
{
    for (size_t block = 0; block < blocks; block++) {
        masks[block] = 0;
        for (size_t word = 0; word < 8; word++, bytes += 8) {
            uint64_t eight = load_le64(bytes) ^ EACH_BYTE(',');
            uint64_t zeros =
                ~(((eight & EACH_BYTE(0x7f)) + EACH_BYTE(0x7f)) | eight) & EACH_BYTE(0x80);
            /* The product gathers the top bit of each byte into the top byte. */
            masks[block] |= (zeros * 0x0002040810204081U) >> 56 << (8 * word);
        }
    }
}

#ifdef __x86_64__
/* NOLINTBEGIN(portability-simd-intrinsics) */
__attribute__((target("avx2"))) static void find_commas_avx2(const uint8_t *bytes, size_t blocks,
                                                             uint64_t *masks)
{
    const __m256i commas = _mm256_set1_epi8(',');
    for (size_t block = 0; block < blocks; block++, bytes += BLOCK) {
        __m256i low = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)bytes), commas);
        __m256i high = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)bytes + 1), commas);
        masks[block] = (uint32_t)_mm256_movemask_epi8(low) |
                       (uint64_t)(uint32_t)_mm256_movemask_epi8(high) << 32;
    }
}
/* NOLINTEND(portability-simd-intrinsics) */
#endif

static comma_finder *comma_finder_of(enum vector_width width)
{
#ifdef __x86_64__
    if (width >= VECTORS_256 && __builtin_cpu_supports("avx2"))
        return find_commas_avx2;
#else
    (void)width;
#endif
    return find_commas_portably;
}

static uint32_t count_commas(const uint8_t *bytes, size_t size)
{
    comma_finder *find = comma_finder_of(ANY_VECTORS);
    uint32_t count = 0;
    while (size >= BLOCK) {
        uint64_t masks[BLOCKS_AT_ONCE];
        size_t blocks = MIN(size / BLOCK, BLOCKS_AT_ONCE);
        find(bytes, blocks, masks);
        for (size_t block = 0; block < blocks; block++)
            count += (uint32_t)__builtin_popcountll(masks[block]);
        bytes += blocks * BLOCK;
        size -= blocks * BLOCK;
    }
    while (size--)
        count += *bytes++ == ',';
    return count;
}

/* What is known of a stretch of the file before it is known to be inside the array. */
struct survey {
    const struct source *source;
    uint64_t offset;
    u8_array buffers[MOST_SURVEYORS];
    struct {
        uint32_t
            length; /* up to and with its last comma; 0 if it has none, or the array ends in it */
        uint32_t commas;
    } stretches[MOST_STRETCHES];
};

static void survey_free(struct survey *survey)
{
    for (size_t i = 0; i < MOST_SURVEYORS; i++)
        array_free(&survey->buffers[i]);
}

static bool survey_stretch(void *context, unsigned worker, size_t index, struct error *error)
{
    struct survey *survey = context;
    u8_array *bytes = &survey->buffers[worker];
    if (!array_reserve(bytes, STRETCH, error) ||
        !source_read(survey->source, survey->offset + index * STRETCH, bytes->at, STRETCH, error))
        return false;
    const uint8_t *last = memchr(bytes->at, ']', STRETCH) ? NULL : memrchr(bytes->at, ',', STRETCH);
    survey->stretches[index].length = last ? (uint32_t)(last + 1 - bytes->at) : 0;
    survey->stretches[index].commas = count_commas(bytes->at, survey->stretches[index].length);
    return true;
}

/* Takes the cursor over most of a long array on all cores, and leaves it after a comma. */
static bool outline_bulk(struct cursor *cursor, struct number_array *array, unsigned threads,
                         struct error *error)
{
    SCOPED(survey_free) struct survey survey = {cursor->source, .offset = cursor_offset(cursor)};
    uint64_t start = survey.offset;
    for (size_t count = 1, taken = 1; taken == count; survey.offset += count * STRETCH) {
        count = MIN(MIN(2 * count, MOST_STRETCHES), (cursor->limit - survey.offset) / STRETCH);
        if (!count)
            break;
        if (!parallel_for(MIN(threads, MOST_SURVEYORS), count, survey_stretch, &survey, error))
            return false;
        for (taken = 0; taken < count && survey.stretches[taken].length; taken++) {
            uint64_t end = survey.offset + taken * STRETCH + survey.stretches[taken].length;
            struct number_piece piece = {start, array->count, (uint32_t)(end - start),
                                         survey.stretches[taken].commas};
            if (!array_push(&array->pieces, error, piece))
                return false;
            array->count += piece.count;
            start = end;
        }
    }
    cursor_seek(cursor, start, cursor->limit);
    return true;
}

bool outline_numbers(struct cursor *cursor, struct number_array *array, unsigned threads,
                     struct error *error)
{
    uint8_t byte = 0;
    if (!json_expect(cursor, "[", &byte, error))
        return false;
    array->offset = cursor_offset(cursor) - 1;
    if (!json_peek(cursor, &byte, error))
        return false;
    array->complete = byte == ']';
    cursor->at += array->complete;
    if (!array->complete && !outline_bulk(cursor, array, threads, error))
        return false;
    for (uint64_t start = cursor_offset(cursor); !array->complete;) {
        if (!cursor_need(cursor, 1, error))
            return false;
        const uint8_t *bytes = cursor->at;
        size_t size = (size_t)(cursor->end - bytes);
        const uint8_t *close = memchr(bytes, ']', size);
        const uint8_t *last = close ? close : memrchr(bytes, ',', size);
        uint64_t end = cursor_offset(cursor) + (last ? (size_t)(last + 1 - bytes) : size);
        cursor->at = close ? close + 1 : cursor->end;
        if (end - start > LONGEST_PIECE)
            return fail_corrupt(cursor->source, start, error, "a number should be here");
        if (!last)
            continue;
        struct number_piece piece = {start, array->count, (uint32_t)(end - start),
                                     count_commas(bytes, (size_t)(last - bytes)) + 1};
        if (!array_push(&array->pieces, error, piece))
            return false;
        array->count += piece.count;
        array->complete = close;
        start = end;
    }
    return true;
}

static const uint8_t *skip_blanks(const uint8_t *at, const uint8_t *end)
{
    while (at < end && json_is_blank(*at))
        at++;
    return at;
}

static bool parse_any_number(const uint8_t *at, const uint8_t *end, uint64_t *number)
{
    at = skip_blanks(at, end);
    bool negative = at < end && *at == '-';
    const uint8_t *digits = at += negative;
    for (*number = 0; at < end && *at >= '0' && *at <= '9'; at++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *at - '0', number))
            return false;
    *number = negative ? -*number : *number;
    return at > digits && skip_blanks(at, end) == end;
}

/* Eight bytes must be readable at `at`. */
HOT_INLINE bool parse_number(const uint8_t *at, const uint8_t *end, uint64_t *number)
{
    /* V8 ends each row with a newline before the comma. */
    size_t length = (size_t)(end - at);
    length -= length && end[-1] == '\n';
    uint64_t digits = (load_le64(at) ^ EACH_BYTE('0')) << (8 * (8 - length) % 64);
    if (UNLIKELY(length - 1 >= 8 || ((digits + EACH_BYTE(0x76)) | digits) & EACH_BYTE(0x80)))
        return parse_any_number(at, end, number);
    digits = (digits * 2561 >> 8) & 0x00ff00ff00ff00ffU;
    digits = (digits * 6553601 >> 16) & 0x0000ffff0000ffffU;
    *number = digits * 42949672960001U >> 32;
    return true;
}

bool parse_numbers(enum vector_width width, const uint8_t *bytes, size_t size, uint64_t *numbers,
                   size_t count, size_t *bad_at)
{
    comma_finder *find = comma_finder_of(width);
    plain_parser *parse_plainly = plain_parser_of(width);
    const uint64_t *numbers_end = numbers + count;
    const uint8_t *start = bytes;
    const uint8_t *end = bytes + size;
    bool sound = true;
    /* The last blocks are left to the loop below, which reads no byte too many. */
    for (const uint8_t *block = bytes; sound && end - block >= 2 * BLOCK;) {
        uint64_t masks[BLOCKS_AT_ONCE];
        size_t blocks = MIN((size_t)(end - block) / BLOCK - 1, BLOCKS_AT_ONCE);
        find(block, blocks, masks);
        for (size_t i = 0; sound && i < blocks; i++, block += BLOCK) {
            sound = __builtin_popcountll(masks[i]) <= numbers_end - numbers;
            for (uint64_t commas = masks[i]; sound && commas; commas &= commas - 1) {
                const uint8_t *comma = block + __builtin_ctzll(commas);
                sound = parse_number(start, comma, numbers++);
                start = sound ? comma + 1 : start;
            }
        }
        if (sound && parse_plainly && start - bytes >= PLAIN_LOOK_BACK) {
            start = parse_plainly(start, end, &numbers, numbers_end);
            block = MAX(block, start);
        }
    }
    while (sound && start < end) {
        const uint8_t *comma = memchr(start, ',', (size_t)(end - start));
        comma = comma ? comma : end - 1;
        sound = numbers < numbers_end && parse_any_number(start, comma, numbers++);
        start = sound ? comma + 1 : start;
    }
    *bad_at = (size_t)(skip_blanks(start, end) - bytes);
    return sound && numbers == numbers_end;
}
