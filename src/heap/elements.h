/* Single elements of arrays, read from the file by index. */
#pragma once

#include "heap/inspector.h"

/* False if the index is out of range, or the dump lacks the contents. */
bool inspect_element(struct inspector *inspector, const struct array_info *array, uint64_t index,
                     struct field *element);

/* Finds the first element that refers to the node, comparing ids rather than looking each up. */
bool inspect_element_holding(struct inspector *inspector, const struct array_info *array,
                             uint32_t node, struct field *element);
