/* The memory of a 64-bit, little-endian process: our own, or one in a core file or behind /proc.
 *
 * What cannot be read loads as 0, so a chain of loads needs no checks on the way, and what it ends
 * in is judged instead. In our own memory a bad address is a crash, which ends only a frozen copy.
 */
#pragma once

#include "base/common.h"

#include <string.h>

#define WORD ((uint64_t)8)
#define NULL_PAGE_SIZE 4096

struct memory {
    /* NULL for our own. Gives NULL unless all the bytes are there, and they then stay in place. It
     * must also give NULL for good after some number of calls, which ends any loop in damaged data.
     */
    const uint8_t *(*view)(void *context, uint64_t address, uint64_t size);
    void *context;
    /* For our own: whether a word can be read without a crash. It is slow. */
    bool (*is_mapped)(uint64_t address);
    uint64_t size; /* of all that there is, or 0 if it is our own */
};

HOT_INLINE const uint8_t *memory_at(const struct memory *memory, uint64_t address, uint64_t size)
{
    if (memory->view)
        return memory->view(memory->context, address, size);
    return address < NULL_PAGE_SIZE ? NULL : (const uint8_t *)(uintptr_t)address;
}

/* `size` is 1, 2, 4 or 8. */
HOT_INLINE uint64_t native_number(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

HOT_INLINE uint64_t peek(const struct memory *memory, uint64_t address, size_t size)
{
    const uint8_t *bytes = memory_at(memory, address, size);
    return bytes ? native_number(bytes, size) : 0;
}

HOT_INLINE uint64_t peek_word(const struct memory *memory, uint64_t address)
{
    return peek(memory, address, WORD);
}

/* Sign-extended, so that adding it to an address works. */
HOT_INLINE uint64_t peek_int(const struct memory *memory, uint64_t address)
{
    return (uint64_t)(int32_t)peek(memory, address, 4);
}

HOT_INLINE uint32_t peek_u32(const struct memory *memory, uint64_t address)
{
    return (uint32_t)peek(memory, address, 4);
}

HOT_INLINE uint16_t peek_u16(const struct memory *memory, uint64_t address)
{
    return (uint16_t)peek(memory, address, 2);
}

HOT_INLINE uint8_t peek_u8(const struct memory *memory, uint64_t address)
{
    return (uint8_t)peek(memory, address, 1);
}

/* Whether two words can be read at an address that may be anything. */
static inline bool is_readable(const struct memory *memory, uint64_t address)
{
    return memory->view ? memory_at(memory, address, 2 * WORD) != NULL
                        : memory->is_mapped(address) && memory->is_mapped(address + WORD);
}

/* Copies a C string, cut to fit, and gives `text`. */
static inline char *peek_string(const struct memory *memory, uint64_t address, char *text,
                                size_t capacity)
{
    size_t length = 0;
    while (length + 1 < capacity && (text[length] = (char)peek_u8(memory, address + length)))
        length++;
    text[length] = '\0';
    return text;
}
