#include "blocks.h"

#include <stdlib.h>

/* A block's tag is its size, negated if it is only part of an object. */
static hf_tag tag_of(const struct blocks *blocks, hf_id block)
{
    hf_tag tag = 0;
    hf_tag_get(blocks->sizes, block, &tag);
    return tag;
}

void *blocks_allocate(void *context, void *block, size_t old_size, size_t size)
{
    const struct blocks *blocks = context;
    hf_id old = (hf_id)block;
    if (!size) {
        hf_heap_freed(blocks->heap, old);
        free(block);
        return NULL;
    }
    /* For a new object, `old_size` is its type. It is zeroed so that it has no stale pointers. */
    bool is_object = !block && old_size;
    void *fresh = is_object ? calloc(1, size) : realloc(block, size);
    if (!fresh)
        return NULL;
    if (old)
        hf_heap_freed(blocks->heap, old);
    hf_tag tag = is_object ? (hf_tag)size : -(hf_tag)size;
    bool is_tagged = hf_tag_set(blocks->sizes, (hf_id)fresh, tag) == HF_OK;
    if (is_object && !(is_tagged && blocks->on_new_object(fresh, (int)old_size, size))) {
        hf_heap_freed(blocks->heap, (hf_id)fresh);
        free(fresh);
        return NULL;
    }
    return fresh;
}

hf_id block_around(const struct blocks *blocks, const void *pointer)
{
    hf_id block = (hf_id)pointer;
    while (tag_of(blocks, block) <= 0)
        block -= sizeof(void *);
    return block;
}

int64_t block_size(const struct blocks *blocks, hf_id block)
{
    return tag_of(blocks, block);
}

int64_t size_of_parts(const struct blocks *blocks, hf_id block)
{
    const uintptr_t *words = (const uintptr_t *)block;
    size_t count = (size_t)block_size(blocks, block) / sizeof *words;
    int64_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size_t first = 0;
        while (words[first] != words[i])
            first++;
        hf_tag tag = first == i ? tag_of(blocks, words[i]) : 0;
        size -= tag < 0 ? tag : 0;
    }
    return size;
}
