#include "base/radix_sort.h"

#define DIGIT_BITS 8
#define DIGITS (1U << DIGIT_BITS)

bool radix_sort_by_high_half(u64_array *items, uint32_t largest, struct error *error)
{
    SCOPED_ARRAY u64_array spare = {0};
    size_t count = items->count;
    if (!array_resize(&spare, count, error))
        return false;
    for (unsigned shift = 32; shift < 64 && largest >> (shift - 32); shift += DIGIT_BITS) {
        size_t next[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            next[(items->at[i] >> shift) % DIGITS + 1]++;
        for (unsigned digit = 1; digit < DIGITS; digit++)
            next[digit] += next[digit - 1];
        for (size_t i = 0; i < count; i++)
            spare.at[next[(items->at[i] >> shift) % DIGITS]++] = items->at[i];
        u64_array sorted = spare;
        spare = *items;
        *items = sorted;
    }
    return true;
}
