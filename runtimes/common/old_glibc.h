/* What the bindings use and glibc 2.17's headers lack. The portable build includes it in every
 * file, and gives it today's headers of the kernel. */
#pragma once

#include <errno.h>
#include <stdlib.h>

#define MADV_WIPEONFORK 18
#define SYS_getrandom __NR_getrandom
#define SYS_pkey_mprotect __NR_pkey_mprotect

static inline void *reallocarray(void *old, size_t count, size_t size)
{
    size_t bytes = 0;
    if (!__builtin_mul_overflow(count, size, &bytes))
        return realloc(old, bytes);
    errno = ENOMEM;
    return NULL;
}
