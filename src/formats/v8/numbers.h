/* JSON arrays of whole numbers, which are nearly all of a snapshot.
 *
 * A quick first pass counts commas and cuts the array into pieces, each of which then knows the
 * index of its first number and can be parsed on any core. What `plain_numbers.h` does not take
 * goes a number at a time: up to eight digits are checked and converted at once in a register. */
#pragma once

#include "base/cursor.h"
#include <stdint.h>

/* Whole numbers, each with the comma or bracket after it. */
struct number_piece {
    uint64_t offset;
    uint64_t first_index;
    uint32_t size;
    uint32_t count;
};

struct number_array {
    ARRAY(struct number_piece) pieces;
    uint64_t count;
    uint64_t offset; /* of the opening bracket; 0 if the array was not met */
    bool complete;
};

/* Moves past the array that comes next. If the file ends inside it, the pieces so far stand. */
bool outline_numbers(struct cursor *cursor, struct number_array *array, unsigned threads,
                     struct error *error);

/* Finds the commas in `blocks` blocks of 64 bytes, a bit for each byte. */
typedef void comma_finder(const uint8_t *bytes, size_t blocks, uint64_t *masks);
void find_commas_portably(const uint8_t *bytes, size_t blocks, uint64_t *masks);
comma_finder *fastest_comma_finder(void);

/* Parses `count` numbers from all of `size` bytes. On failure `*bad_at` is where. A negative
 * number comes out in two's complement. */
bool parse_numbers(comma_finder *find, const uint8_t *bytes, size_t size, uint64_t *numbers,
                   size_t count, size_t *bad_at);

/* Numbers exactly as V8 writes them, by vector code: up to eight digits, perhaps a newline, and a
 * comma. Whole blocks are checked at once, so no number needs a check of its own. */
#define PLAIN_LOOK_BACK 8

/* Parses from the number at `start` for as long as the text is plain and `*numbers` is well short
 * of `numbers_end`. Advances `*numbers`, and returns where the next number starts: `start` itself
 * on a processor that lacks the instructions. PLAIN_LOOK_BACK bytes before `start` must be
 * readable, and end in a comma. */
const uint8_t *parse_plain_numbers(const uint8_t *start, const uint8_t *end, uint64_t **numbers,
                                   const uint64_t *numbers_end);
