/* `allocs` for a dump that has the stack of every object, as V8's allocation timelines do. */
#pragma once

#include "views/view.h"

bool describe_timeline(struct answer *answer);
void print_timeline(struct page *page, const json_t *result);
