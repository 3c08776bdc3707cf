#include "base/memory_failures.h"

#include <stdatomic.h>

static atomic_uint_fast64_t failure_count;

void note_memory_failure(void)
{
    failure_count++;
}

uint64_t memory_failures(void)
{
    return failure_count;
}

bool check_memory_held(uint64_t failures_before, struct error *error)
{
    if (failure_count == failures_before)
        return true;
    *error = (struct error){.message = OUT_OF_MEMORY};
    return false;
}
