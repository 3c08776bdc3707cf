/* A direct buffer is a few dozen bytes in the heap, and its capacity outside it. */
#include "analysis/suspects/contents.h"
#include "languages/java/causes/detectors.h"

static const struct cause DIRECT_BUFFERS = {
    "direct-buffers",
    "A direct buffer's memory lies outside the heap, and is freed only after the buffer has been "
    "collected.",
    "Drop or release each buffer after use, or reuse them from a bounded pool.",
};

bool explain_direct_buffers(struct namer *namer, struct suspect *suspect)
{
    SCOPED(contents_free) struct contents contents = {0};
    if (suspect->weight.off_heap <= suspect->weight.strong)
        return true;
    if (!find_contents(namer->heap, namer->tree, &suspect->charged, NULL, &contents, namer->error))
        return false;
    for (size_t i = 0; i < contents.by_type.count; i++)
        if (java_extends(namer->heap, contents.by_type.at[i].type, "java.nio.DirectByteBuffer"))
            suspect->cause = &DIRECT_BUFFERS;
    return true;
}
