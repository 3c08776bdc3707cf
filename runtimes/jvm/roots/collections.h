/* `--roots`: after each collection, a thread of ours reads the stacks' roots, within a budget. */
#pragma once

#include "jvm/recorder.h"

/* Says what went wrong, or gives NULL. */
const char *collections_start(const struct recorder *recorder);

/* Returns once the last collection has been recorded. */
void collections_stop(void);
