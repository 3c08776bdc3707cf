/* Lua's API tells no sizes, so an allocator notes each block's, as a tag on its address. */
#pragma once

#include <holdfast/walk.h>

struct blocks {
    hf_heap *heap;
    hf_tags *sizes;
    bool (*on_new_object)(void *block, int type, size_t size); /* false to fail the allocation */
};

/* A lua_Alloc, whose context is a `struct blocks`. */
void *blocks_allocate(void *context, void *block, size_t old_size, size_t size);

/* The block that holds what lua_topointer() gave for a collectable value. */
hf_id block_around(const struct blocks *blocks, const void *pointer);

int64_t block_size(const struct blocks *blocks, hf_id block);

/* Of the blocks that it points to and that are no objects: a table's slots, a thread's stack. */
int64_t size_of_parts(const struct blocks *blocks, hf_id block);
