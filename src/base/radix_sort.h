#pragma once

#include "base/array.h"

/* Sorts by the high 32 bits, none of which exceed `largest`. In place, and linear in the count. */
void radix_sort_by_high_half(u64_array *items, uint32_t largest);
