/* Preloaded, it makes calloc slow, and aborts where a real one would deadlock: if a thread calls it
 * from inside it. */
#include <stdbool.h>
#include <stdlib.h>

#define SPINS 20000

void *__libc_calloc(size_t count, size_t size);

void *calloc(size_t count, size_t size) // NOLINT(*-parameter-name)
{
    static __attribute__((tls_model("initial-exec"))) _Thread_local volatile bool is_inside;
    if (is_inside)
        abort();
    is_inside = true;
    for (volatile int i = 0; i < SPINS; i++)
        continue;
    is_inside = false;
    return __libc_calloc(count, size);
}
