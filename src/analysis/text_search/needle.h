/* The text that is searched for, in each encoding that a heap may have it in. */
#pragma once

#include "base/array.h"

#define LONGEST_NEEDLE 4096 /* bytes of UTF-8 */
#define NOT_FOUND SIZE_MAX

enum encoding { IN_UTF8, IN_LATIN1, IN_UTF16_LE, IN_UTF16_BE, ENCODING_COUNT };

/* A byte matches if it equals the pattern's once the bits of `folds` are set in it. */
struct pattern {
    const uint8_t *bytes;
    const uint8_t *folds;
    size_t size;   /* 0 if the encoding cannot express the text */
    unsigned unit; /* a match begins at a multiple of this */
};

/* Must not be moved. */
struct needle {
    struct pattern patterns[ENCODING_COUNT];
    bool is_ascii; /* so its first two patterns are the same */

    /* Bytes that have none of these have no match in any encoding, at any alignment. */
    struct pattern signs[ENCODING_COUNT];
    size_t sign_count;

    u8_array bytes[ENCODING_COUNT];
    u8_array folds[ENCODING_COUNT];
};

/* `needle` starts zeroed, and the text is not empty. Only ASCII letters have a case here. */
bool needle_init(struct needle *needle, const char *text, bool ignores_case, struct error *error);
void needle_free(struct needle *needle);

/* The offset of the first match, or NOT_FOUND. */
size_t pattern_find(const struct pattern *pattern, const uint8_t *bytes, size_t size);

/* Whether the bytes equal the part of the pattern that begins at `first`. */
bool pattern_has_at(const struct pattern *pattern, size_t first, const uint8_t *bytes, size_t size);
