#include "base/u32_lists.h"

#include <string.h>
#include <wchar.h>

#define SHORT 2000
#define DIGIT_BITS 11
#define DIGITS (1U << DIGIT_BITS)

uint32_t find_u32(const u32_array *list, uint32_t value)
{
    _Static_assert(sizeof(wchar_t) == sizeof value, "wmemchr is a vectorised search for 32 bits");
    const wchar_t *items = (const wchar_t *)list->at;
    const wchar_t *found = list->count ? wmemchr(items, (wchar_t)value, list->count) : NULL;
    return found ? (uint32_t)(found - items) : NONE;
}

void sort_u32(u32_array *list)
{
    SCOPED_ARRAY u32_array spare = {0};
    struct error ignored;
    if (list->count < SHORT || !array_resize(&spare, list->count, &ignored)) {
        array_sort(list, compare_u32);
        return;
    }
    uint32_t *from = list->at;
    uint32_t *to = spare.at;
    for (unsigned shift = 0; shift < 32; shift += DIGIT_BITS) {
        size_t next[DIGITS + 1] = {0};
        for (size_t i = 0; i < list->count; i++)
            next[(from[i] >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            next[digit] += next[digit - 1];
        for (size_t i = 0; i < list->count; i++)
            to[next[(from[i] >> shift) % DIGITS]++] = from[i];
        uint32_t *sorted = to;
        to = from;
        from = sorted;
    }
    memcpy(list->at, from, list->count * sizeof *from);
}
