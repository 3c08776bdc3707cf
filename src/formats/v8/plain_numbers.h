/* Numbers exactly as V8 writes them, by vector code: up to eight digits, perhaps a newline, and a
 * comma. Whole blocks are checked at once, so no number needs a check of its own. */
#pragma once

#include <stdint.h>

#define PLAIN_LOOK_BACK 8

/* Parses from the number at `start` for as long as the text is plain and `*numbers` is well short
 * of `numbers_end`. Advances `*numbers`, and returns where the next number starts: `start` itself
 * on a processor that lacks the instructions. PLAIN_LOOK_BACK bytes before `start` must be
 * readable, and end in a comma. */
const uint8_t *parse_plain_numbers(const uint8_t *start, const uint8_t *end, uint64_t **numbers,
                                   const uint64_t *numbers_end);
