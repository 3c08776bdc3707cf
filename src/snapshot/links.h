/* Every object's id and named references, in memory, for walks that may go anywhere.
 *
 * The graph has neither ids nor names, and a read from the file for each object is too slow. So
 * objects are decoded a block at a time, when one of them is first wanted, and kept: 16 bytes an
 * object and 8 a reference. Once enough were wanted that a full walk seems under way, the rest are
 * decoded on all cores. One thread uses the table. */
#pragma once

#include "base/map.h"
#include "heap/inspector.h"

#include <pthread.h>

#define LINK_BLOCK_LENGTH 256

/* A label with this bit is no row of `labels`, but the index of a strongly held element. */
#define LABEL_IS_INDEX 0x80000000U

struct link {
    uint32_t target;
    uint32_t label;
};

typedef ARRAY(struct link) link_list;

struct linked_object {
    uint64_t id;        /* 0 until it is decoded */
    uint32_t length;    /* NONE if it has none */
    uint32_t links_end; /* in its block's list */
};

struct link_decoder;

struct links {
    const struct heap *heap;
    unsigned threads;
    ARRAY(struct linked_object) objects;
    ARRAY(link_list) blocks; /* one that is decoded points into a store, even if it is empty */
    ARRAY(link_list) stores; /* few and large, so that they can spill; none ever moves */
    size_t blocks_wanted;
    struct link_decoder *decoders; /* one for each thread */

    pthread_mutex_t lock;       /* of the stores and the labels */
    ARRAY(struct field) labels; /* each stands for all fields that differ only in their value */
    struct map label_by_hash;

    bool failed; /* and so decodes no more */
    struct error error;
};

struct link_range {
    const struct link *begin;
    const struct link *end;
    const struct link *block_end;
};

/* `links` starts zeroed, and must be freed even after a failure. */
bool links_init(struct links *links, const struct heap *heap, unsigned threads,
                struct error *error);
void links_free(struct links *links);

bool links_decode(struct links *links, uint32_t block);

/* NULL on failure. It may move `labels`. */
HOT_INLINE const struct linked_object *links_object(struct links *links, uint32_t node)
{
    const struct linked_object *object = &links->objects.at[node];
    return LIKELY(object->id) || links_decode(links, node / LINK_BLOCK_LENGTH) ? object : NULL;
}

/* Of a decoded object: all its references but those to frames, and one to its class that no binding
 * reported. */
HOT_INLINE struct link_range links_of(const struct links *links, uint32_t node)
{
    const link_list *block = &links->blocks.at[node / LINK_BLOCK_LENGTH];
    uint32_t before = node % LINK_BLOCK_LENGTH ? links->objects.at[node - 1].links_end : 0;
    return (struct link_range){block->at + before, block->at + links->objects.at[node].links_end,
                               block->at + block->count};
}
