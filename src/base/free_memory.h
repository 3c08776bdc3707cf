/* How much memory this process could take without being killed for it. */
#pragma once

#include "base/common.h"

/* The least of what the machine has available, and what is left under the limit of the process's
 * control group and of each above it. /proc and /sys are sought under `root`, which is "" but in
 * tests. UINT64_MAX if nothing is known. */
uint64_t free_memory(const char *root);
