#include "jvm/sample_thinning.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define FREELY_FOLLOWED_BYTES (4 << 20)
#define COUNTERS 4096

static bool needed;
static _Atomic uint64_t followed_bytes[COUNTERS]; /* by stack */

/* That chance is 1 - e^-x, worked out here because a guest does not link libm. */
uint64_t bytes_per_sample(uint64_t size, uint64_t interval)
{
    double x = (double)size / (double)interval;
    if (!size || !(x < 30))
        return size;
    double term = x;
    double growth = 0; /* e^x - 1 */
    for (int i = 2; term > growth * 1e-12; i++) {
        growth += term;
        term *= x / i;
    }
    return (uint64_t)((double)size * (1 + 1 / growth) + 0.5);
}

/* JVMTI does not tell the collector, but only ZGC maps its heap from a file of this name. */
static bool is_zgc(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    bool found = false;
    for (char line[256]; maps && !found && fgets(line, sizeof line, maps);)
        found = strstr(line, "/memfd:java_heap");
    if (maps)
        fclose(maps);
    return found;
}

void thinning_start(void)
{
    needed = jvm.version >= 21 && is_zgc();
    for (size_t i = 0; i < COUNTERS; i++)
        followed_bytes[i] = 0;
}

static uint64_t random_number(void)
{
    static _Atomic uint64_t state;
    uint64_t number = atomic_fetch_add(&state, 0x9e3779b97f4a7c15U);
    number = (number ^ number >> 32) * 0xd6e8feb86659fd93U;
    return number ^ number >> 32;
}

uint64_t thinning_admit(hf_stack stack, uint64_t size)
{
    if (!needed)
        return 1;
    uint64_t excess = followed_bytes[stack % COUNTERS] / FREELY_FOLLOWED_BYTES;
    uint64_t one_in = 1 + excess * excess;
    if (random_number() % one_in)
        return 0;
    followed_bytes[stack % COUNTERS] += size;
    return one_in;
}

void thinning_forget(hf_stack stack, uint64_t size)
{
    if (needed)
        followed_bytes[stack % COUNTERS] -= size;
}
