#pragma once

/* cmocka.h needs these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#undef fail
#include "base/error.h"

__attribute__((unused)) static struct error problem;

/* Unlike cmocka's assertions, this is known to the linter not to return. */
#define assert_ok(succeeded)                                      \
    do {                                                          \
        if (!(succeeded)) {                                       \
            print_error("%s: %s\n", #succeeded, problem.message); \
            _fail(__FILE__, __LINE__);                            \
            abort();                                              \
        }                                                         \
    } while (0)

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* SplitMix64, reduced to [0, bound). */
static inline uint32_t random_below(uint64_t *seed, uint64_t bound)
{
    uint64_t bits = *seed += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return (uint32_t)((bits ^ bits >> 31) % MAX(bound, 1));
}
