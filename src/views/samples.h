#pragma once

#include "views/view.h"

/* The beginning of a string or an array: `"counter-1"`, `int[64] {1, 2, 3, ...}`. */
void add_sample(struct snapshot *snapshot, uint32_t node, struct text *text);
