#pragma once

#include "base/array.h"

/* Sorts by the high 32 bits, none of which exceed `largest`. In place, and linear in the count. */
void radix_sort_by_high_half(u64_array *items, uint32_t largest);
void radix_sort_on_threads(u64_array *items, uint32_t largest, unsigned threads);

/* In a range so sorted, the first item whose high half is at least `key`. */
size_t first_with_high_half(const u64_array *items, size_t begin, size_t end, uint32_t key);
