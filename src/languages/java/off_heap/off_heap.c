/* What Java's objects keep outside the heap; see sources.h. */
#include "languages/java/off_heap/sources.h"

#include <string.h>

/* A name that begins with a dot may be in any package, since libraries are shaded. Subclasses
 * count. */
static const struct {
    const char *name;
    enum keeper keeper;
} CLASSES[] = {
    {"java.nio.DirectByteBuffer", KEEPER_DIRECT_BUFFER},
    {"jdk.internal.jimage.BasicImageReader", KEEPER_IMAGE_READER},
    {"jdk.internal.foreign.MemorySessionImpl", KEEPER_SESSION},
    {"jdk.internal.foreign.ResourceScopeImpl", KEEPER_SESSION},
    {"java.util.zip.Inflater", KEEPER_INFLATER},
    {"java.util.zip.Deflater", KEEPER_DEFLATER},
    {"sun.misc.Cleaner", KEEPER_CLEANER},
    {".buffer.PoolChunk", KEEPER_POOL_CHUNK},
    {".buffer.PoolSubpage", KEEPER_POOL_SUBPAGE},
    {".buffer.PoolThreadCache$MemoryRegionCache$Entry", KEEPER_POOL_CACHE_ENTRY},
    {".buffer.PooledByteBuf", KEEPER_POOLED_BUFFER},
    {".buffer.AdaptivePoolingAllocator$Chunk", KEEPER_ADAPTIVE_CHUNK},
    {".buffer.AdaptivePoolingAllocator$AdaptiveByteBuf", KEEPER_ADAPTIVE_BUFFER},
};

/* The numbers that the sources read. They are sizes, addresses and flags, and none of the program's
 * data, so a redacted copy keeps them and has the same account. */
static const struct {
    const char *class_name;
    const char *fields;
} NUMBERS[] = {
    {"java.nio.Buffer", "address capacity"},
    {"java.lang.Thread", "eetop"},
    {"java.util.zip.ZStreamRef", "address"},
    {"java.util.zip.Inflater$InflaterZStreamRef", "address"},
    {"java.util.zip.Deflater$DeflaterZStreamRef", "address"},
    {"jdk.internal.foreign.NativeMemorySegmentImpl$1", "val$buf val$alignedSize"},
    {"jdk.internal.foreign.SegmentFactories$1",
     "val$buf val$alignedSize val$allocationBase val$allocationSize"},
    {"libcore.util.NativeAllocationRegistry", "size"},
    {".buffer.PoolChunk", "chunkSize freeBytes"},
    {".buffer.PoolSubpage",
     "doNotDestroy elemSize maxNumElems numAvail runSize pageSize memoryMapIdx"},
    {".buffer.PoolThreadCache$MemoryRegionCache$Entry", "handle normCapacity"},
    {".buffer.PooledByteBuf", "maxLength"},
    {".buffer.AdaptivePoolingAllocator$AdaptiveByteBuf", "length maxFastCapacity"},
};

static bool is_class(const char *name, size_t length, const char *wanted)
{
    size_t tail = strlen(wanted);
    return (*wanted == '.' ? length > tail : length == tail) &&
           memcmp(name + length - tail, wanted, tail) == 0;
}

bool java_off_heap_keeps(const char *class_name, const char *field_name)
{
    size_t length = strlen(class_name);
    for (size_t i = 0; i < COUNT_OF(NUMBERS); i++)
        if (is_class(class_name, length, NUMBERS[i].class_name))
            return is_named(field_name, NUMBERS[i].fields);
    return false;
}

static void survey_free(struct survey *survey)
{
    for (size_t i = 0; i < KEEPER_COUNT; i++)
        array_free(&survey->instances[i]);
    array_free(&survey->extents);
}

static enum keeper keeper_named(const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(CLASSES); i++)
        if (is_class(name, length, CLASSES[i].name))
            return CLASSES[i].keeper;
    return KEEPER_NONE;
}

static bool find_keepers(struct survey *survey)
{
    const struct heap *heap = survey->heap;
    SCOPED_ARRAY u8_array by_type = {0};
    SCOPED_ARRAY u8_array by_shape = {0};
    if (!array_resize(&by_type, heap->types.count, survey->error) ||
        !array_resize(&by_shape, heap->shapes.count, survey->error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++)
        by_type.at[type] = (uint8_t)keeper_named(heap_type_name(heap, type));
    uint64_t left = 0;
    for (size_t i = 0; i < heap->shapes.count; i++) {
        const struct shape *shape = &heap->shapes.at[i];
        for (uint32_t type = shape->type; shape->count && type != NONE && !by_shape.at[i];
             type = heap->types.at[type].super)
            by_shape.at[i] = by_type.at[type];
        left += by_shape.at[i] ? shape->count : 0;
    }
    for (uint32_t node = 0; left && node < heap->totals.object_count; node++) {
        enum keeper keeper = by_shape.at[heap_shape_of(heap, node)];
        if (LIKELY(!keeper))
            continue;
        left--;
        if (!array_push(&survey->instances[keeper], survey->error, node))
            return false;
    }
    return true;
}

bool add_block(struct survey *survey, struct off_heap_block block)
{
    struct off_heap *found = survey->found;
    if (block.node != NONE && strength_of(survey->strength, block.node) != STRONG)
        block.node = NONE;
    size_t last = found->blocks.count - 1;
    if (!found->blocks.count || found->blocks.at[last].node != block.node ||
        found->blocks.at[last].kind != block.kind)
        return !block.bytes || array_push(&found->blocks, survey->error, block);
    found->blocks.at[last].bytes += block.bytes;
    return true;
}

bool add_extent(struct survey *survey, struct extent extent)
{
    return !extent.block.bytes || array_push(&survey->extents, survey->error, extent);
}

static int by_address(const void *left, const void *right)
{
    const struct extent *a = left;
    const struct extent *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    return a->block.bytes != b->block.bytes ? COMPARE(b->block.bytes, a->block.bytes)
                                            : COMPARE(a->block.node, b->block.node);
}

/* Where addresses have been scrubbed from a dump, nothing is known to overlap. */
static bool add_each_byte_once(struct survey *survey)
{
    uint64_t covered = 0;
    array_sort(&survey->extents, by_address);
    for (size_t i = 0; i < survey->extents.count; i++) {
        struct extent extent = survey->extents.at[i];
        if (extent.address) {
            uint64_t start = MAX(extent.address, covered);
            covered = MAX(covered, extent.address + extent.block.bytes);
            extent.block.bytes = covered - MIN(start, covered);
        }
        if (extent.rank != EXTENT_SETTLED && !add_block(survey, extent.block))
            return false;
    }
    return true;
}

bool java_find_off_heap(struct interpreter *interpreter, const struct strengths *strength,
                        struct off_heap *found, struct error *error)
{
    struct inspector *inspector = &interpreter->inspector;
    SCOPED(survey_free)
    struct survey survey = {inspector, inspector->heap, strength, found, .error = error};
    return find_keepers(&survey) && survey_netty_pools(&survey) && survey_direct_buffers(&survey) &&
           survey_arenas(&survey) && add_each_byte_once(&survey) && survey_zlib(&survey) &&
           survey_stacks(&survey) && survey_native_allocations(&survey);
}
