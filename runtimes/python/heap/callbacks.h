/* The functions that the interpreter keeps to call later, in lists that are no module's. */
#pragma once

#include "python/heap/references.h"

/* Visits them as roots, each named by the function that registers it. */
void walk_callbacks(struct walker *walker);
