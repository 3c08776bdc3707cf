/* Some failures to get memory are passed over, as where a name or an optional member is only left
 * out. So all are counted, and a piece of work fails at its end if the count rose meanwhile.
 * Setting an error's message counts one. */
#pragma once

#include "base/error.h"

void note_memory_failure(void);
uint64_t memory_failures(void);
bool check_memory_held(uint64_t failures_before, struct error *error);
