/* Watches the instances of the types of `--type`, from their births. */
#pragma once

#include "python/cpython.h"

void instances_start(void);
void instances_stop(void);

/* Looks for the types again, as after an extension has been imported. */
void instances_find_types(void);

/* Does what had to wait until the allocator had returned. */
void instances_settle(void);
