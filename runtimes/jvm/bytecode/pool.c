#include "jvm/bytecode/pool.h"

#include <string.h>

struct link {
    uint32_t offset;
    uint32_t size;
    uint32_t older; /* as in a bucket */
};

/* A constant is its tag, a number and perhaps text. */
static uint32_t add(struct pool *pool, enum constant_tag tag, uint32_t number, size_t number_size,
                    struct span text)
{
    struct bytes *constants = &pool->constants;
    size_t offset = constants->size;
    bytes_add_number(constants, tag, 1);
    bytes_add_number(constants, number, number_size);
    bytes_add_span(constants, text);
    if (constants->failed || pool->links.failed) {
        pool->full = true;
        return 0;
    }
    uint32_t hash = 0;
    for (size_t i = offset; i < constants->size; i++)
        hash = hash * 31 + constants->at[i];
    uint32_t *bucket = &pool->buckets[hash % POOL_BUCKETS];
    struct link link = {(uint32_t)offset, (uint32_t)(constants->size - offset), *bucket};
    const struct link *links = (const struct link *)pool->links.at;
    uint32_t found = *bucket;
    while (found &&
           (links[found - 1].size != link.size || memcmp(constants->at + links[found - 1].offset,
                                                         constants->at + offset, link.size) != 0))
        found = links[found - 1].older;
    if (found || pool->first + pool->count >= UINT16_MAX || text.size > UINT16_MAX) {
        constants->size = offset;
        pool->full |= !found;
        return found ? pool->first + found - 1 : 0;
    }
    bytes_add(&pool->links, &link, sizeof link);
    *bucket = ++pool->count;
    return pool->first + pool->count - 1;
}

/* It is not added if a part is missing, since the JVM checks even constants that nothing uses. */
static uint32_t add_pair(struct pool *pool, enum constant_tag tag, uint32_t first, uint32_t second)
{
    return first && second ? add(pool, tag, first << 16 | second, 4, (struct span){0}) : 0;
}

uint32_t pool_text(struct pool *pool, struct span text)
{
    return add(pool, CONSTANT_TEXT, (uint32_t)text.size, 2, text);
}

uint32_t pool_integer(struct pool *pool, uint32_t value)
{
    return add(pool, CONSTANT_INTEGER, value, 4, (struct span){0});
}

uint32_t pool_class(struct pool *pool, struct span name)
{
    uint32_t text = pool_text(pool, name);
    return text ? add(pool, CONSTANT_CLASS, text, 2, (struct span){0}) : 0;
}

uint32_t pool_method(struct pool *pool, const char *owner, const char *name, const char *descriptor)
{
    uint32_t class = pool_class(pool, span_of(owner));
    uint32_t text = pool_text(pool, span_of(name));
    uint32_t name_and_type =
        add_pair(pool, CONSTANT_NAME_AND_TYPE, text, pool_text(pool, span_of(descriptor)));
    return add_pair(pool, CONSTANT_METHOD, class, name_and_type);
}

void pool_free(struct pool *pool)
{
    bytes_free(&pool->constants);
    bytes_free(&pool->links);
}
