/* Whole numbers as text, many times faster than printf.
 *
 * Each function returns the end of its digits, and may spoil LONGEST_DIGITS bytes from `at`. */
#pragma once

#include "base/common.h"

#include <string.h>

#define LONGEST_DIGITS 24

extern const char FOUR_DIGITS[10000][4];

HOT_INLINE char *put_four_digits(char *at, uint64_t number)
{
    memcpy(at, FOUR_DIGITS[number], 4);
    return at + 4;
}

/* Of a number below 10,000. What it reads past its row is in the next, since it has zeros to skip.
 */
HOT_INLINE char *put_first_digits(char *at, uint64_t number)
{
    size_t zeros = (size_t)(number < 10) + (number < 100) + (number < 1000);
    memcpy(at, (const char *)FOUR_DIGITS + 4 * number + zeros, 4);
    return at + 4 - zeros;
}

HOT_INLINE char *put_decimal(char *at, uint64_t number)
{
    if (number < 10000)
        return put_first_digits(at, number);
    if (LIKELY(number < 100000000)) {
        uint32_t narrow = (uint32_t)number;
        return put_four_digits(put_first_digits(at, narrow / 10000), narrow % 10000);
    }
    uint64_t high = number / 100000000;
    uint32_t low = (uint32_t)(number % 100000000);
    if (LIKELY(high < 10000))
        at = put_first_digits(at, high);
    else if (high < 100000000)
        at = put_four_digits(put_first_digits(at, high / 10000), high % 10000);
    else
        at = put_four_digits(
            put_four_digits(put_first_digits(at, high / 100000000), high / 10000 % 10000),
            high % 10000);
    return put_four_digits(put_four_digits(at, low / 10000), low % 10000);
}

/* The last `count` of the number's eight digits, all worked out at once in a byte each. */
HOT_INLINE char *put_nibbles(char *at, uint32_t number, unsigned count)
{
    uint64_t digits = ((uint64_t)number << 16 | number) & 0x0000ffff0000ffffU;
    digits = (digits << 8 | digits) & 0x00ff00ff00ff00ffU;
    digits = (digits << 4 | digits) & 0x0f0f0f0f0f0f0f0fU;
    uint64_t letters = (digits + 0x0606060606060606U) >> 4 & 0x0101010101010101U;
    uint64_t text = digits + 0x3030303030303030U + letters * ('a' - '9' - 1);
    text = __builtin_bswap64(text << 8 * (8 - count));
    memcpy(at, &text, sizeof text);
    return at + count;
}

HOT_INLINE char *put_hexadecimal(char *at, uint64_t number)
{
    unsigned count = 16 - (unsigned)__builtin_clzll(number | 1) / 4;
    if (count > 8)
        at = put_nibbles(at, (uint32_t)(number >> 32), count - 8);
    return put_nibbles(at, (uint32_t)number, MIN(count, 8));
}
