#include "base/u32_lists.h"

#include <string.h>
#include <wchar.h>

#define SHORT 2000
#define FEW_RUNS 4
#define DIGIT_BITS 11
#define DIGITS (1U << DIGIT_BITS)

uint32_t find_u32(const u32_array *list, uint32_t value)
{
    _Static_assert(sizeof(wchar_t) == sizeof value, "wmemchr is a vectorised search for 32 bits");
    const wchar_t *items = (const wchar_t *)list->at;
    const wchar_t *found = list->count ? wmemchr(items, (wchar_t)value, list->count) : NULL;
    return found ? (uint32_t)(found - items) : NONE;
}

static size_t end_of_run(const u32_array *list, size_t begin)
{
    size_t end = begin + 1;
    while (end < list->count && list->at[end - 1] <= list->at[end])
        end++;
    return end;
}

/* Merges a run with all that is before it, from the back. */
static void merge_run(uint32_t *items, size_t begin, size_t end, uint32_t *spare)
{
    size_t left = begin;
    size_t right = end - begin;
    memcpy(spare, items + begin, right * sizeof *items);
    while (left && right) {
        uint32_t mine = items[left - 1];
        uint32_t other = spare[right - 1];
        items[left + right - 1] = MAX(mine, other);
        left -= mine > other;
        right -= mine <= other;
    }
    memcpy(items, spare, right * sizeof *items);
}

void sort_u32(u32_array *list)
{
    /* A list is often a few sorted ones, end to end. */
    size_t ends[FEW_RUNS] = {end_of_run(list, 0)};
    size_t runs = 1;
    for (; runs < FEW_RUNS && ends[runs - 1] < list->count; runs++)
        ends[runs] = end_of_run(list, ends[runs - 1]);
    if (runs == 1)
        return;
    SCOPED_ARRAY u32_array spare = {0};
    struct error ignored;
    if (list->count < SHORT || !array_resize(&spare, list->count, &ignored)) {
        array_sort(list, compare_u32);
        return;
    }
    if (ends[runs - 1] == list->count) {
        for (size_t run = 1; run < runs; run++)
            merge_run(list->at, ends[run - 1], ends[run], spare.at);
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
