/* Small macros and the standard headers that every file wants. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(items) (sizeof(items) / sizeof((items)[0]))
/* These evaluate an argument twice. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)

/* "No such item", in any table with 32-bit indexes. */
#define NONE UINT32_MAX

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define HOT_INLINE static inline __attribute__((always_inline))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* Calls `release` with the variable's address when the variable goes out of scope. */
#define SCOPED(release) __attribute__((cleanup(release)))

/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline uint64_t round_up(uint64_t value, uint64_t step)
{
    return (value + step - 1) / step * step;
}

/* Folds a 128-bit product, so that keys which differ only in their high bits still spread. */
HOT_INLINE uint64_t hash_number(uint64_t key)
{
    __uint128_t product = (__uint128_t)key * 0x9e3779b97f4a7c15U;
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}
