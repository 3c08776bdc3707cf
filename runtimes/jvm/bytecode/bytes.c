#include "jvm/bytecode/bytes.h"

#include <stdlib.h>
#include <string.h>

void bytes_add(struct bytes *bytes, const void *more, size_t size)
{
    if (bytes->failed || !size)
        return;
    if (!bytes->at || size > bytes->capacity - bytes->size) {
        size_t capacity = 2 * bytes->size + size + 256;
        uint8_t *larger = realloc(bytes->at, capacity);
        bytes->failed = !larger;
        if (!larger)
            return;
        bytes->at = larger;
        bytes->capacity = capacity;
    }
    memcpy(bytes->at + bytes->size, more, size);
    bytes->size += size;
}

void bytes_add_span(struct bytes *bytes, struct span span)
{
    bytes_add(bytes, span.at, span.size);
}

void bytes_add_number(struct bytes *bytes, uint64_t number, size_t size)
{
    uint64_t swapped = __builtin_bswap64(number);
    bytes_add(bytes, (uint8_t *)&swapped + sizeof swapped - size, size);
}

void bytes_set_number(struct bytes *bytes, size_t offset, uint64_t number, size_t size)
{
    for (; !bytes->failed && size; number >>= 8)
        bytes->at[offset + --size] = (uint8_t)number;
}

struct span bytes_span(const struct bytes *bytes)
{
    return (struct span){bytes->at, bytes->size, bytes->failed};
}

void bytes_free(struct bytes *bytes)
{
    free(bytes->at);
    *bytes = (struct bytes){0};
}
