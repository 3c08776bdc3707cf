/* For `why`: why a class lives that has no instances. */
#pragma once

#include "views/view.h"

/* Sets `class_objects`, if any of the types has one. */
bool describe_class_objects(struct answer *answer, const bitset *types);
void print_class_objects(struct page *page, const json_t *result);
