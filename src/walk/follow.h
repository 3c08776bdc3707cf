/* Following references. */
#pragma once

#include "walk/walker.h"

/* Visits what can be reached from an object, or with 0 from the roots. */
void walker_follow(struct walker *walker, hf_id start);
