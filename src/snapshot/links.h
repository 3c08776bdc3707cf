/* Every object's id and named references, in memory, for walks that may go anywhere.
 *
 * The graph has neither ids nor names, and a read from the file for each object is too slow. So
 * objects are decoded a block at a time, when one of them is first wanted, and kept: 16 bytes an
 * object and 8 a reference. One thread uses the table. */
#pragma once

#include "base/map.h"
#include "heap/inspector.h"

#define LINK_BLOCK_LENGTH 256

/* A label with this bit is no row of `labels`, but the index of a strongly held element. */
#define LABEL_IS_INDEX 0x80000000U

struct link {
    uint32_t target;
    uint32_t label;
};

struct linked_object {
    uint64_t id;
    uint32_t length;    /* NONE unless it is an array */
    uint32_t links_end; /* counted from its block's first link */
};

struct links {
    struct inspector inspector;
    ARRAY(struct linked_object) objects;
    u64_array block_starts; /* in `all`, plus one; 0 until the block is decoded */
    ARRAY(struct link) all;
    ARRAY(struct field) labels; /* each stands for all fields that differ only in their value */
    struct map label_by_hash;
};

struct link_range {
    uint64_t begin;
    uint64_t end;
};

/* Errors, then and later, are kept by the table's inspector. */
bool links_init(struct links *links, const struct heap *heap);
void links_free(struct links *links);

bool links_decode_block(struct links *links, uint32_t block);

/* NULL on failure. It may move `all` and `labels`. */
HOT_INLINE const struct linked_object *links_object(struct links *links, uint32_t node)
{
    uint32_t block = node / LINK_BLOCK_LENGTH;
    bool decoded = LIKELY(links->block_starts.at[block]) || links_decode_block(links, block);
    return decoded ? &links->objects.at[node] : NULL;
}

/* Of a decoded object: all its references but those to its class and to frames. */
HOT_INLINE struct link_range links_of(const struct links *links, uint32_t node)
{
    uint64_t start = links->block_starts.at[node / LINK_BLOCK_LENGTH] - 1;
    uint32_t before = node % LINK_BLOCK_LENGTH ? links->objects.at[node - 1].links_end : 0;
    return (struct link_range){start + before, start + links->objects.at[node].links_end};
}
