/* Why memory outside the heap is not freed, which depends on its kind. */
#include "base/quantity.h"
#include "languages/java/causes/detectors.h"
#include "languages/java/off_heap/sources.h"

static const struct cause DIRECT_BUFFERS = {
    "direct-buffers",
    "A direct buffer's memory lies outside the heap, and is freed only after the buffer has been "
    "collected.",
    "Drop or release each buffer after use, or reuse them from a bounded pool.",
};

static const struct cause UNRELEASED_BUFFERS = {
    "unreleased-buffers",
    "Netty's pool handed out this memory, and the ByteBufs were dropped without release(), so it "
    "never gets it back.",
    "Release each ByteBuf that a handler consumes. -Dio.netty.leakDetection.level=paranoid logs "
    "where they were last used.",
};

static const struct phrase POOL = {ANCHOR_ROOT, "Netty's pool of direct memory", NULL};

static const struct cause OPEN_ARENA = {
    "open-arena",
    "An arena frees nothing until it ends, even segments that are no longer used.",
    "Allocate short-lived segments from an arena of their own, in try-with-resources.",
};

static const struct cause OPEN_STREAMS = {
    "zlib-streams",
    "An Inflater or Deflater keeps zlib's state outside the heap until it is ended or collected.",
    "Call end() on each, or close the stream that made it.",
};

static const struct {
    const struct off_heap_kind *kind;
    const struct cause *cause;
} CAUSES[] = {
    {&DIRECT_BUFFER_MEMORY, &DIRECT_BUFFERS},
    {&UNRELEASED_MEMORY, &UNRELEASED_BUFFERS},
    {&ARENA_MEMORY, &OPEN_ARENA},
    {&ZLIB_MEMORY, &OPEN_STREAMS},
};

bool explain_off_heap(struct namer *namer, struct suspect *suspect)
{
    (void)namer;
    const struct off_heap_sum *largest = suspect->off_heap.rows;
    for (size_t i = 0; i < COUNT_OF(CAUSES); i++)
        if (largest->kind == CAUSES[i].kind && largest->bytes > suspect_size(suspect) / 2)
            suspect->cause = CAUSES[i].cause;
    return true;
}

/* The chunks are on several lists of several arenas, and are one leak. */
bool find_unreleased_buffers(struct namer *namer, struct suspects *suspects)
{
    const struct off_heap *all = &suspects->weights.off_heap;
    SCOPED_ARRAY u32_array chunks = {0};
    uint64_t bytes = 0;
    for (size_t i = 0; i < all->blocks.count; i++) {
        if (all->blocks.at[i].kind != &UNRELEASED_MEMORY)
            continue;
        bytes += all->blocks.at[i].bytes;
        if (!array_push(&chunks, namer->error, all->blocks.at[i].node))
            return false;
    }
    if (!bytes || bytes < suspects->threshold)
        return true;
    size_t count = chunks.count;
    SCOPED(suspect_free) struct suspect suspect = {0};
    if (!name_certain_suspect(namer, suspects, &chunks, &UNRELEASED_BUFFERS, &suspect))
        return false;
    suspect.holder.count = 0;
    holder_add(&suspect.holder, &POOL, NONE);
    suspect.one_holder = true;
    suspect.scattered = suspect.unrelated = false;
    text_printf(&suspect.evidence, "No live ByteBuf uses %s that is taken from %s chunk%s.",
                readable_size(bytes).text, readable_count(count).text, plural(count));
    return suspects_add(namer, suspects, &suspect);
}
