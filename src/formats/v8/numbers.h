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

/* The widest instructions to use, if the processor has them. Only tests ask for less. */
enum vector_width { NO_VECTORS, VECTORS_256, VECTORS_512, ANY_VECTORS = VECTORS_512 };

/* Parses `count` numbers from all of `size` bytes. On failure `*bad_at` is where. A negative
 * number comes out in two's complement. */
bool parse_numbers(enum vector_width width, const uint8_t *bytes, size_t size, uint64_t *numbers,
                   size_t count, size_t *bad_at);

/* Numbers exactly as V8 writes them, by vector code: up to eight digits, perhaps a newline, and a
 * comma. Whole blocks are checked at once, so no number needs a check of its own. */
#define PLAIN_LOOK_BACK 8

/* Parses from the number at `start` for as long as the text is plain and `*numbers` is well short
 * of `numbers_end`. Advances `*numbers`, and returns where the next number starts. PLAIN_LOOK_BACK
 * bytes before `start` must be readable, and end in a comma. */
typedef const uint8_t *plain_parser(const uint8_t *start, const uint8_t *end, uint64_t **numbers,
                                    const uint64_t *numbers_end);

/* NULL on a processor that lacks the instructions. */
plain_parser *plain_parser_of(enum vector_width width);
