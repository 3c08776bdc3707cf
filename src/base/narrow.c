#include "base/narrow.h"

#include <string.h>

bool narrow_init(struct narrow *column, size_t count, struct error *error)
{
    return array_resize(&column->bytes, count, error) &&
           array_resize(&column->first_wide, count / NARROW_BLOCK + 1, error) &&
           array_reserve(&column->wide, count, error);
}

void narrow_add_wide(struct narrow *column, size_t first, size_t count, const uint32_t *numbers)
{
    uint8_t *bytes = column->bytes.at + first;
    uint32_t wide_count = 0;
    for (size_t i = 0; i < count; i++)
        wide_count += bytes[i] == NARROW_LIMIT;
    /* Stretches take their places in whatever order the threads come. */
    size_t next = __atomic_fetch_add(&column->wide.count, wide_count, __ATOMIC_RELAXED);
    size_t last_block = SIZE_MAX;
    for (uint8_t *at = bytes; wide_count--; at++, next++) {
        at = memchr(at, NARROW_LIMIT, count - (size_t)(at - bytes));
        size_t block = (size_t)(at - column->bytes.at) / NARROW_BLOCK;
        if (block != last_block)
            column->first_wide.at[last_block = block] = (uint32_t)next;
        *at = (uint8_t)(NARROW_LIMIT + next - column->first_wide.at[block]);
        column->wide.at[next] = numbers[at - bytes];
    }
}

void narrow_finish(struct narrow *column)
{
    array_trim(&column->bytes);
    array_trim(&column->first_wide);
    array_trim(&column->wide);
}

void narrow_free(struct narrow *column)
{
    array_free(&column->bytes);
    array_free(&column->first_wide);
    array_free(&column->wide);
}
