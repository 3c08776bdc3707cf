/* Netty's pools of direct memory. A pool cuts ByteBufs from chunks of some megabytes, and takes
 * each back when it is released, never when it is collected. So a chunk's bytes are of three kinds:
 *
 *   - Those of a live ByteBuf, which are charged to it.
 *   - Spare ones: free runs of pages, free slots in a page that is cut small (a subpage), and
 *     released pieces in a thread's cache. Nothing is charged with them.
 *   - The rest, which were handed to ByteBufs that are gone. The chunk is charged with those.
 *
 * The adaptive allocator's chunks do not record which bytes are out, so they have no third kind. */
#include "base/map.h"
#include "languages/java/off_heap/sources.h"

const struct off_heap_kind UNRELEASED_MEMORY = {
    "netty-unreleased", "pooled ByteBufs that were never released", .estimated = false};

static const struct off_heap_kind USED_MEMORY = {"netty-buffers", "pooled ByteBufs",
                                                 .estimated = false};
static const struct off_heap_kind SPARE_MEMORY = {"netty-spare", "free space in Netty's pools",
                                                  .estimated = false};

struct chunk {
    uint32_t node;
    uint64_t size;
    uint64_t used; /* by ByteBufs that are still there */
    uint64_t spare;
};

struct pools {
    struct survey *survey;
    ARRAY(struct chunk) chunks;
    struct map by_node;
    struct map slot_sizes; /* by pair_key(chunk, place in its buddy tree), before 4.1.52 */
};

static void pools_free(struct pools *pools)
{
    array_free(&pools->chunks);
    map_free(&pools->by_node);
    map_free(&pools->slot_sizes);
}

/* NULL unless it is a live chunk of direct memory. */
static struct chunk *chunk_in(const struct pools *pools, const struct field *field)
{
    uint32_t index = map_get(&pools->by_node, field->target);
    return index == NONE ? NULL : &pools->chunks.at[index];
}

static bool add_chunk(struct pools *pools, uint32_t node, uint32_t buffer, uint64_t spare)
{
    struct survey *survey = pools->survey;
    struct chunk chunk = {node, .spare = spare};
    return settle_buffer(survey, buffer, &chunk.size) &&
           (!chunk.size ||
            (map_put(&pools->by_node, node, (uint32_t)pools->chunks.count, survey->error) &&
             array_push(&pools->chunks, survey->error, chunk)));
}

static bool read_chunk(struct pools *pools, uint32_t node)
{
    enum { MEMORY, BASE, SIZE, FREE, COUNT };
    static const char *const NAMES[COUNT] = {"memory", "base", "chunkSize", "freeBytes"};
    struct inspector *inspector = pools->survey->inspector;
    struct field fields[COUNT];
    struct field capacity = {0};
    read_fields(inspector, node, NONE, COUNT, NAMES, fields);
    /* An aligned chunk is part of a larger buffer. */
    uint32_t buffer = fields[fields[BASE].target != NONE ? BASE : MEMORY].target;
    inspect_field(inspector, buffer, "capacity", &capacity);
    uint64_t padding = size_in(&capacity) - MIN(size_in(&capacity), size_in(&fields[SIZE]));
    return add_chunk(pools, node, buffer, size_in(&fields[FREE]) + padding);
}

static bool read_adaptive_chunk(struct pools *pools, uint32_t node)
{
    struct inspector *inspector = pools->survey->inspector;
    uint32_t delegate = inspect_reference(inspector, node, "delegate");
    return add_chunk(pools, node, inspect_reference(inspector, delegate, "buffer"), INT64_MAX);
}

static bool read_subpage(struct pools *pools, uint32_t node)
{
    enum { CHUNK, IN_USE, SLOT, SLOTS, FREE_SLOTS, SIZE, PLACE, COUNT };
    static const char *const NAMES[COUNT] = {"chunk",       "doNotDestroy", "elemSize",
                                             "maxNumElems", "numAvail",     "runSize pageSize",
                                             "memoryMapIdx"};
    struct field fields[COUNT];
    read_fields(pools->survey->inspector, node, NONE, COUNT, NAMES, fields);
    struct chunk *chunk = chunk_in(pools, &fields[CHUNK]);
    if (!chunk || !fields[IN_USE].value)
        return true;
    uint64_t size = size_in(&fields[SIZE]);
    uint64_t slot = size_in(&fields[SLOT]);
    uint64_t taken = (size_in(&fields[SLOTS]) - size_in(&fields[FREE_SLOTS])) * slot;
    chunk->spare += size - MIN(size, taken);
    return !fields[PLACE].name ||
           map_put(&pools->slot_sizes, pair_key(chunk->node, (uint32_t)fields[PLACE].value),
                   (uint32_t)MIN(slot, INT32_MAX), pools->survey->error);
}

/* Before 4.1.52 an entry has no size. The low half of its handle is a place in the chunk's buddy
 * tree, whose root is 1, and the high half is set if it is a slot of the subpage there. */
static bool read_cache_entry(struct pools *pools, uint32_t node)
{
    enum { CHUNK, HANDLE, SIZE, COUNT };
    static const char *const NAMES[COUNT] = {"chunk", "handle", "normCapacity"};
    struct field fields[COUNT];
    read_fields(pools->survey->inspector, node, NONE, COUNT, NAMES, fields);
    struct chunk *chunk = chunk_in(pools, &fields[CHUNK]);
    uint32_t place = (uint32_t)fields[HANDLE].value;
    if (!chunk)
        return true;
    if (fields[SIZE].name) {
        chunk->spare += size_in(&fields[SIZE]);
    } else if ((uint64_t)fields[HANDLE].value >> 32) {
        uint32_t slot = map_get(&pools->slot_sizes, pair_key(chunk->node, place));
        chunk->spare += slot == NONE ? 0 : slot;
    } else if (place) {
        chunk->spare += chunk->size >> (31 - __builtin_clz(place));
    }
    return true;
}

/* A released ByteBuf waits to be used again, with no memory. */
static bool read_buffer(struct pools *pools, uint32_t node, const char *memory, const char *room)
{
    enum { CHUNK, MEMORY, ROOM, LENGTH, COUNT };
    struct field fields[COUNT];
    read_fields(pools->survey->inspector, node, NONE, COUNT,
                (const char *const[COUNT]){"chunk", memory, room, "length"}, fields);
    struct chunk *chunk = chunk_in(pools, &fields[CHUNK]);
    if (!chunk || fields[MEMORY].target == NONE)
        return true;
    uint64_t bytes =
        MIN(size_in(&fields[fields[ROOM].name ? ROOM : LENGTH]), chunk->size - chunk->used);
    chunk->used += bytes;
    return add_block(pools->survey, (struct off_heap_block){node, &USED_MEMORY, bytes});
}

static bool read_pooled_buffer(struct pools *pools, uint32_t node)
{
    return read_buffer(pools, node, "memory", "maxLength");
}

static bool read_adaptive_buffer(struct pools *pools, uint32_t node)
{
    return read_buffer(pools, node, "rootParent", "maxFastCapacity");
}

/* In this order. A dead thread's cache is given back by its finalizer, but a ByteBuf that only
 * the leak detector's weak reference has is lost. */
static const struct {
    enum keeper keeper;
    enum strength weakest;
    bool (*read)(struct pools *pools, uint32_t node);
} PARTS[] = {
    {KEEPER_POOL_CHUNK, STRONG, read_chunk},
    {KEEPER_ADAPTIVE_CHUNK, STRONG, read_adaptive_chunk},
    {KEEPER_POOL_SUBPAGE, STRONG, read_subpage},
    {KEEPER_POOL_CACHE_ENTRY, PHANTOM, read_cache_entry},
    {KEEPER_POOLED_BUFFER, SOFT, read_pooled_buffer},
    {KEEPER_ADAPTIVE_BUFFER, SOFT, read_adaptive_buffer},
};

bool survey_netty_pools(struct survey *survey)
{
    SCOPED(pools_free) struct pools pools = {.survey = survey};
    for (size_t part = 0; part < COUNT_OF(PARTS); part++) {
        const u32_array *nodes = &survey->instances[PARTS[part].keeper];
        for (size_t i = 0; i < nodes->count; i++)
            if (strength_of(survey->strength, nodes->at[i]) >= PARTS[part].weakest &&
                !PARTS[part].read(&pools, nodes->at[i]))
                return false;
    }
    for (size_t i = 0; i < pools.chunks.count; i++) {
        const struct chunk *chunk = &pools.chunks.at[i];
        uint64_t spare = MIN(chunk->spare, chunk->size - chunk->used);
        if (!add_block(survey, (struct off_heap_block){NONE, &SPARE_MEMORY, spare}) ||
            !add_block(survey, (struct off_heap_block){chunk->node, &UNRELEASED_MEMORY,
                                                       chunk->size - chunk->used - spare}))
            return false;
    }
    return true;
}
