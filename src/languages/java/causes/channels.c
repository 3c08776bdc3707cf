/* What was written to a Netty channel and has not been sent. Netty is often shaded, so its classes
 * are matched by the ends of their names. */
#include "base/quantity.h"
#include "languages/java/causes/detectors.h"

#define OUTBOUND_BUFFER ".channel.ChannelOutboundBuffer"

static const struct cause UNSENT = {
    "unsent-writes",
    "A channel keeps every unsent write, without a limit, while its peer reads more slowly than "
    "the program writes.",
    "Write only while isWritable() is true, and close a channel that stays unwritable.",
};

static const struct cause UNFLUSHED = {
    "unsent-writes",
    "A channel keeps its writes unsent until it is flushed, and none of these has been.",
    "Call flush() after writing, or use writeAndFlush().",
};

static bool is_outbound_buffer(struct inspector *inspector, uint32_t node)
{
    return ends_with(heap_class_name(inspector->heap, node), OUTBOUND_BUFFER);
}

static bool is_write(struct inspector *inspector, uint32_t node)
{
    return ends_with(heap_class_name(inspector->heap, node), OUTBOUND_BUFFER "$Entry");
}

/* The largest part may be a pool's chunk, which the first write that uses it leads to. */
bool explain_unsent_writes(struct namer *namer, struct suspect *suspect)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    const struct path *path = &largest_part(suspect)->path;
    uint32_t buffer = NONE;
    for (size_t i = 0; i < path->length; i++)
        buffer = is_outbound_buffer(inspector, path->steps[i].node) ? path->steps[i].node : buffer;
    struct sample writes = {0};
    if (buffer != NONE && !sample_instances(namer, &suspect->charged, is_write, &writes))
        return false;
    if (writes.count < 2)
        return true;
    suspect->cause =
        inspect_reference(inspector, buffer, "flushedEntry") == NONE ? &UNFLUSHED : &UNSENT;
    text_printf(&suspect->evidence, "%s writes are waiting.", readable_count(writes.count).text);
    return true;
}
