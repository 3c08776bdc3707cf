#include "ocaml/nursery.h"

#define LARGEST_YOUNG_BLOCK 256 /* in words */
#define CLOSURE_TAG 247
#define INFIX_TAG 249
#define ABSTRACT_TAG 251

/* What another domain has put in place of a header, if it is copying the block or has. */
#define IS_BEING_MOVED 0x100
#define IS_MOVED 0

/* A field may look like a header by chance, but seldom do the next few too. */
#define BLOCKS_CHECKED 3

static uintptr_t header_of(value block)
{
    return __atomic_load_n((const uintptr_t *)block - 1, __ATOMIC_RELAXED);
}

static size_t bytes_in(uintptr_t header)
{
    return (header >> 10) * sizeof(value);
}

static bool begins_blocks(const struct nursery *nursery, value block)
{
    for (int i = 0; i < BLOCKS_CHECKED && block - sizeof(value) < nursery->end; i++) {
        uintptr_t header = header_of(block);
        size_t bytes = bytes_in(header);
        if (runtime.has_domains && (header == IS_MOVED || header == IS_BEING_MOVED))
            return true;
        /* Obj.truncate leaves empty ones behind. */
        if (bytes > LARGEST_YOUNG_BLOCK * sizeof(value) || bytes > nursery->end - block ||
            (!bytes && (!i || (uint8_t)header != ABSTRACT_TAG)))
            return false;
        block += bytes + sizeof(value);
    }
    return true;
}

enum fault judge(const struct nursery *nursery, value root, value *base)
{
    if (root <= nursery->pointer)
        return IN_FREE_SPACE;
    if (root % sizeof(value))
        return AT_NO_BLOCK;
    uintptr_t header = header_of(root);
    if ((uint8_t)header == INFIX_TAG) {
        if (bytes_in(header) >= root - nursery->pointer)
            return AT_NO_BLOCK;
        *base = root -= bytes_in(header);
        header = header_of(root);
        if ((uint8_t)header != CLOSURE_TAG && header != IS_MOVED && header != IS_BEING_MOVED)
            return AT_NO_BLOCK;
    }
    return begins_blocks(nursery, root) ? NO_FAULT : AT_NO_BLOCK;
}
