/* What Java's objects keep outside the heap. */
#include "languages/off_heap.h"

#include "languages/java/java.h"

static const struct off_heap_kind DIRECT_BUFFERS = {"direct-buffers", "direct buffers", false};

/* A slice has no cleaner, a mapped file has a descriptor, and a cleaner that has run is linked to
 * itself. None of those owns memory. */
static uint64_t owned_bytes(struct inspector *inspector, uint32_t buffer)
{
    uint32_t cleaner = inspect_reference(inspector, buffer, "cleaner");
    int64_t capacity = 0;
    bool cleaned = inspect_reference(inspector, cleaner, "next") == cleaner;
    if (cleaner != NONE && !cleaned && inspect_reference(inspector, buffer, "fd") == NONE)
        inspect_integer(inspector, buffer, "capacity", &capacity);
    return (uint64_t)MAX(capacity, 0);
}

bool java_find_off_heap(struct interpreter *interpreter, const uint8_t *strength,
                        struct off_heap *found, struct error *error)
{
    SCOPED_ARRAY u32_array buffers = {0};
    if (!java_find_instances(interpreter->inspector.heap, strength, "java.nio.DirectByteBuffer",
                             &buffers, error))
        return false;
    for (size_t i = 0; i < buffers.count; i++) {
        uint64_t bytes = owned_bytes(&interpreter->inspector, buffers.at[i]);
        if (bytes && !array_push(&found->blocks, error,
                                 (struct off_heap_block){buffers.at[i], &DIRECT_BUFFERS, bytes}))
            return false;
    }
    return true;
}
