/* Loads of numbers that are unaligned, and in a given byte order. */
#pragma once

#include "base/common.h"

#include <string.h>

#define IS_LITTLE_ENDIAN (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

HOT_INLINE uint16_t load_be16(const uint8_t *bytes)
{
    return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

HOT_INLINE uint32_t load_be32(const uint8_t *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return IS_LITTLE_ENDIAN ? __builtin_bswap32(value) : value;
}

HOT_INLINE uint64_t load_be64(const uint8_t *bytes)
{
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return IS_LITTLE_ENDIAN ? __builtin_bswap64(value) : value;
}

HOT_INLINE uint32_t load_le32(const uint8_t *bytes)
{
    return __builtin_bswap32(load_be32(bytes));
}

HOT_INLINE uint64_t load_le64(const uint8_t *bytes)
{
    return __builtin_bswap64(load_be64(bytes));
}

/* `size` is 1, 2, 4 or 8. */
HOT_INLINE uint64_t load_be(const uint8_t *bytes, unsigned size)
{
    if (size == 8)
        return load_be64(bytes);
    if (size == 4)
        return load_be32(bytes);
    return size == 2 ? load_be16(bytes) : bytes[0];
}
