/* The sources of memory outside a Java heap, by file, and what they share.
 *
 * One pass over the heap finds the instances of every class that a source reads. Memory whose
 * address the heap records may be seen several times: a pool's chunk is also a direct buffer, which
 * may be a view of an arena's segment. Such memory is listed as extents first, and each byte then
 * goes to one of them. */
#pragma once

#include "languages/java/collections/walk.h"
#include "languages/java/java.h"
#include "languages/off_heap.h"

enum keeper {
    KEEPER_NONE,
    KEEPER_DIRECT_BUFFER,
    KEEPER_IMAGE_READER,
    KEEPER_SESSION,
    KEEPER_INFLATER,
    KEEPER_DEFLATER,
    KEEPER_CLEANER,
    KEEPER_POOL_CHUNK,
    KEEPER_POOL_SUBPAGE,
    KEEPER_POOL_CACHE_ENTRY,
    KEEPER_POOLED_BUFFER,
    KEEPER_ADAPTIVE_CHUNK,
    KEEPER_ADAPTIVE_BUFFER,
    KEEPER_COUNT
};

/* Of two extents that begin at one address, the earlier here has the bytes. */
enum extent_rank {
    EXTENT_SETTLED, /* its source has accounted for it, or it is a file's */
    EXTENT_ALLOCATION,
    EXTENT_VIEW,
};

struct extent {
    uint64_t address;
    enum extent_rank rank;
    struct off_heap_block block;
};

struct survey {
    struct inspector *inspector;
    const struct heap *heap;
    const struct strengths *strength;
    struct off_heap *found;
    struct error *error;

    u32_array instances[KEEPER_COUNT]; /* in order, garbage included */
    ARRAY(struct extent) extents;
};

/* In both, a node that is not strongly reachable becomes NONE. */
bool add_block(struct survey *survey, struct off_heap_block block);
bool add_extent(struct survey *survey, struct extent extent);

/* A size from a dump cannot be trusted to be positive, nor sizes to add up without overflow. */
static inline uint64_t size_in(const struct field *field)
{
    return field->type == VALUE_REFERENCE ? 0 : (uint64_t)MIN(MAX(field->value, 0), 1LL << 40);
}

/* direct_buffers.c. The second takes a buffer's memory out of the account, and sets `*bytes` to its
 * capacity; or to 0 if the node is no direct buffer. */
extern const struct off_heap_kind DIRECT_BUFFER_MEMORY;
bool survey_direct_buffers(struct survey *survey);
bool settle_buffer(struct survey *survey, uint32_t buffer, uint64_t *bytes);

/* netty.c */
extern const struct off_heap_kind UNRELEASED_MEMORY;
bool survey_netty_pools(struct survey *survey);

/* arenas.c */
extern const struct off_heap_kind ARENA_MEMORY;
bool survey_arenas(struct survey *survey);

/* zlib.c */
extern const struct off_heap_kind ZLIB_MEMORY;
bool survey_zlib(struct survey *survey);

/* stacks.c */
bool survey_stacks(struct survey *survey);

/* android.c */
bool survey_native_allocations(struct survey *survey);
