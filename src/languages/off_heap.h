/* Memory that objects keep outside the heap, such as a direct buffer's. Each language finds its
 * own, and every command that weighs memory adds it to the object that keeps it. */
#pragma once

#include "languages/language.h"

struct off_heap_kind {
    const char *name;  /* for JSON */
    const char *words; /* "direct buffers" */
    bool estimated;
};

struct off_heap_block {
    uint32_t node; /* strongly reachable; NONE if no live object accounts for the bytes */
    const struct off_heap_kind *kind;
    uint64_t bytes;
};

struct off_heap {
    ARRAY(struct off_heap_block) blocks;
};

/* `strength` is the dominator tree's, by node. */
static inline bool find_off_heap(struct interpreter *interpreter, const uint8_t *strength,
                                 struct off_heap *found, struct error *error)
{
    return !interpreter->language->find_off_heap ||
           interpreter->inspector.heap->reader->lacks_fields ||
           interpreter->language->find_off_heap(interpreter, strength, found, error);
}
