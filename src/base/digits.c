#include "base/digits.h"

/* Each macro adds one digit, in all ten ways. */
/* clang-format off */
#define FOURTH(a, b, c) {a, b, c, '0'}, {a, b, c, '1'}, {a, b, c, '2'}, {a, b, c, '3'}, \
    {a, b, c, '4'}, {a, b, c, '5'}, {a, b, c, '6'}, {a, b, c, '7'}, {a, b, c, '8'}, {a, b, c, '9'}
#define THIRD(a, b) FOURTH(a, b, '0'), FOURTH(a, b, '1'), FOURTH(a, b, '2'), FOURTH(a, b, '3'), \
    FOURTH(a, b, '4'), FOURTH(a, b, '5'), FOURTH(a, b, '6'), FOURTH(a, b, '7'), FOURTH(a, b, '8'), \
    FOURTH(a, b, '9')
#define SECOND(a) THIRD(a, '0'), THIRD(a, '1'), THIRD(a, '2'), THIRD(a, '3'), THIRD(a, '4'), \
    THIRD(a, '5'), THIRD(a, '6'), THIRD(a, '7'), THIRD(a, '8'), THIRD(a, '9')

const char FOUR_DIGITS[10000][4] = {SECOND('0'), SECOND('1'), SECOND('2'), SECOND('3'), SECOND('4'),
                                    SECOND('5'), SECOND('6'), SECOND('7'), SECOND('8'), SECOND('9')};
/* clang-format on */
