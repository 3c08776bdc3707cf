/* Stepping through JSON that is far too big to hold. Running into the end of the file is not
 * corruption: each function then fails with `cursor->overran` set. */
#pragma once

#include "base/cursor.h"
#include "base/text.h"

#define JSON_DEEPEST 100000

static inline bool json_is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

/* Skips blanks, and gives the next byte without taking it. */
bool json_peek(struct cursor *cursor, uint8_t *byte, struct error *error);

/* Takes the next byte, which must be one of `allowed`. */
bool json_expect(struct cursor *cursor, const char *allowed, uint8_t *byte, struct error *error);

/* Appends the first `most` bytes, roughly, of the string that comes next. `text` may be NULL. */
bool json_read_string(struct cursor *cursor, size_t most, struct text *text, struct error *error);

/* Checks only that strings close and brackets balance. */
bool json_skip_value(struct cursor *cursor, struct error *error);
