#include "analysis/text_search/needle.h"

#include "base/unicode.h"

#include <string.h>

#define CASE_BIT 0x20

typedef uint8_t lanes __attribute__((vector_size(16)));

static bool add_byte(struct needle *needle, enum encoding encoding, uint32_t byte, uint8_t fold,
                     struct error *error)
{
    return array_push(&needle->bytes[encoding], error, (uint8_t)(byte | fold)) &&
           array_push(&needle->folds[encoding], error, fold);
}

static bool add_unit(struct needle *needle, uint32_t unit, uint8_t fold, struct error *error)
{
    return add_byte(needle, IN_UTF16_LE, unit & 0xff, fold, error) &&
           add_byte(needle, IN_UTF16_LE, unit >> 8, 0, error) &&
           add_byte(needle, IN_UTF16_BE, unit >> 8, 0, error) &&
           add_byte(needle, IN_UTF16_BE, unit & 0xff, fold, error);
}

/* Without the zeros at its ends, Latin-1 text in UTF-16 is the same in both byte orders. */
static void add_sign(struct needle *needle, struct pattern sign)
{
    for (; sign.size > 1 && !*sign.bytes; sign.size--)
        sign.bytes++, sign.folds++;
    while (sign.size > 1 && !sign.bytes[sign.size - 1])
        sign.size--;
    sign.unit = 1;
    for (size_t i = 0; i < needle->sign_count; i++)
        if (needle->signs[i].size == sign.size &&
            memcmp(needle->signs[i].bytes, sign.bytes, sign.size) == 0 &&
            memcmp(needle->signs[i].folds, sign.folds, sign.size) == 0)
            return;
    needle->signs[needle->sign_count++] = sign;
}

bool needle_init(struct needle *needle, const char *text, bool ignores_case, struct error *error)
{
    const uint8_t *end = (const uint8_t *)text + strlen(text);
    uint32_t highest = 0;
    for (const uint8_t *at = (const uint8_t *)text; at < end;) {
        const uint8_t *first = at;
        uint32_t character = utf8_next(&at, end);
        uint8_t fold = ignores_case && (character | CASE_BIT) - 'a' < 26 ? CASE_BIT : 0;
        highest = MAX(highest, character);
        for (; first < at; first++)
            if (!add_byte(needle, IN_UTF8, *first, fold, error))
                return false;
        if (!add_byte(needle, IN_LATIN1, character, fold, error) ||
            !(character <= 0xffff
                  ? add_unit(needle, character, fold, error)
                  : add_unit(needle, 0xd800 + ((character - 0x10000) >> 10), 0, error) &&
                        add_unit(needle, 0xdc00 + (character & 0x3ff), 0, error)))
            return false;
    }
    needle->is_ascii = highest < 0x80;
    for (enum encoding encoding = 0; encoding < ENCODING_COUNT; encoding++) {
        if (encoding == IN_LATIN1 && highest > 0xff)
            continue;
        needle->patterns[encoding] =
            (struct pattern){needle->bytes[encoding].at, needle->folds[encoding].at,
                             needle->bytes[encoding].count, encoding >= IN_UTF16_LE ? 2 : 1};
        add_sign(needle, needle->patterns[encoding]);
    }
    return true;
}

void needle_free(struct needle *needle)
{
    for (size_t i = 0; i < ENCODING_COUNT; i++) {
        array_free(&needle->bytes[i]);
        array_free(&needle->folds[i]);
    }
}

bool pattern_has_at(const struct pattern *pattern, size_t first, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if ((bytes[i] | pattern->folds[first + i]) != pattern->bytes[first + i])
            return false;
    return true;
}

static size_t find_among(const struct pattern *pattern, const uint8_t *bytes, size_t at, size_t end)
{
    for (; at < end; at += pattern->unit)
        if (pattern_has_at(pattern, 0, bytes + at, pattern->size))
            return at;
    return NOT_FOUND;
}

/* Two of a pattern's bytes, in every lane. */
struct lane_test {
    size_t offsets[2];
    lanes folds[2];
    lanes wanted[2];
};

HOT_INLINE lanes test_lanes(const struct lane_test *test, const uint8_t *bytes)
{
    lanes first;
    lanes last;
    memcpy(&first, bytes + test->offsets[0], sizeof first);
    memcpy(&last, bytes + test->offsets[1], sizeof last);
    return (lanes)(((first | test->folds[0]) == test->wanted[0]) &
                   ((last | test->folds[1]) == test->wanted[1]));
}

HOT_INLINE bool has_any(lanes hits)
{
    uint64_t halves[2];
    memcpy(halves, &hits, sizeof halves);
    return halves[0] | halves[1];
}

/* Heaps are full of zeros, on which memmem's skips are short. So many places at a time are
 * tested by two bytes of the pattern that are not zero. */
size_t pattern_find(const struct pattern *pattern, const uint8_t *bytes, size_t size)
{
    if (!pattern->size || size < pattern->size)
        return NOT_FOUND;
    size_t places = size - pattern->size + 1;
    size_t first = pattern->size > 1 && !pattern->bytes[0];
    size_t last = pattern->size - 1 - (pattern->size > 1 && !pattern->bytes[pattern->size - 1]);
    const lanes zeros = {0};
    const struct lane_test test = {{first, last},
                                   {zeros | pattern->folds[first], zeros | pattern->folds[last]},
                                   {zeros | pattern->bytes[first], zeros | pattern->bytes[last]}};
    size_t at = 0;
    while (at + sizeof(lanes) <= places) {
        size_t stride = at + 4 * sizeof(lanes) <= places ? 4 * sizeof(lanes) : sizeof(lanes);
        lanes any = test_lanes(&test, bytes + at);
        if (LIKELY(stride > sizeof(lanes)))
            any |= test_lanes(&test, bytes + at + sizeof(lanes)) |
                   test_lanes(&test, bytes + at + 2 * sizeof(lanes)) |
                   test_lanes(&test, bytes + at + 3 * sizeof(lanes));
        for (size_t part = at; UNLIKELY(has_any(any)) && part < at + stride;
             part += sizeof(lanes)) {
            size_t found = has_any(test_lanes(&test, bytes + part))
                               ? find_among(pattern, bytes, part, part + sizeof(lanes))
                               : NOT_FOUND;
            if (found != NOT_FOUND)
                return found;
        }
        at += stride;
    }
    return find_among(pattern, bytes, at, places);
}
