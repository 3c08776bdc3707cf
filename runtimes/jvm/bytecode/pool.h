/* Constants that are added after those of a class file. Each function gives the index, the same for
 * the same constant; or 0, with `full` set, if there is no room. */
#pragma once

#include "jvm/bytecode/bytes.h"

#define POOL_BUCKETS 256

struct pool {
    uint32_t first; /* the index of the first that is added */
    uint32_t count;
    bool full;
    struct bytes constants;
    struct bytes links;
    uint32_t buckets[POOL_BUCKETS]; /* one more than the place of its newest link */
};

uint32_t pool_text(struct pool *pool, struct span text);
uint32_t pool_integer(struct pool *pool, uint32_t value);
uint32_t pool_class(struct pool *pool, struct span name);
uint32_t pool_method(struct pool *pool, const char *owner, const char *name,
                     const char *descriptor);

void pool_free(struct pool *pool);
