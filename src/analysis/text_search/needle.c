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

HOT_INLINE lanes match_lanes(const uint8_t *bytes, uint8_t fold, uint8_t wanted)
{
    lanes loaded;
    memcpy(&loaded, bytes, sizeof loaded);
    return (lanes)((loaded | fold) == wanted);
}

/* Heaps are full of zeros, on which memmem's skips are short. So sixteen places at a time are
 * tested by two bytes of the pattern that are not zero. */
size_t pattern_find(const struct pattern *pattern, const uint8_t *bytes, size_t size)
{
    if (!pattern->size || size < pattern->size)
        return NOT_FOUND;
    size_t places = size - pattern->size + 1;
    size_t first = pattern->size > 1 && !pattern->bytes[0];
    size_t last = pattern->size - 1 - (pattern->size > 1 && !pattern->bytes[pattern->size - 1]);
    const uint8_t wanted[] = {pattern->bytes[first], pattern->bytes[last]};
    const uint8_t folds[] = {pattern->folds[first], pattern->folds[last]};
    size_t at = 0;
    for (; at + sizeof(lanes) <= places; at += sizeof(lanes)) {
        lanes hits = match_lanes(bytes + at + first, folds[0], wanted[0]) &
                     match_lanes(bytes + at + last, folds[1], wanted[1]);
        uint64_t halves[2];
        memcpy(halves, &hits, sizeof halves);
        if (LIKELY(!(halves[0] | halves[1])))
            continue;
        size_t found = find_among(pattern, bytes, at, at + sizeof(lanes));
        if (found != NOT_FOUND)
            return found;
    }
    return find_among(pattern, bytes, at, places);
}
