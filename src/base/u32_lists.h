/* Searching and sorting long lists of nodes or positions. */
#pragma once

#include "base/array.h"

/* The index of the first that has the value; NONE if none does. */
uint32_t find_u32(const u32_array *list, uint32_t value);

/* Linear in the length of a long list. */
void sort_u32(u32_array *list);
