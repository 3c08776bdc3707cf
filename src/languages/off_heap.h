/* Memory that objects keep outside the heap, such as a direct buffer's. Each language finds its
 * own, and every command that weighs memory adds it to the object that keeps it. */
#pragma once

#include "languages/language.h"

struct off_heap_kind {
    const char *name;  /* for JSON */
    const char *words; /* "direct buffers" */
    bool estimated;
    /* Healthy programs have much of it, as they have threads. It weighs only in a suspect that was
     * found by a detector, or by its growth. */
    bool is_overhead;
};

struct off_heap_block {
    uint32_t node; /* strongly reachable; NONE if no live object accounts for the bytes */
    const struct off_heap_kind *kind;
    uint64_t bytes;
};

struct off_heap {
    ARRAY(struct off_heap_block) blocks;
};

void off_heap_free(struct off_heap *found);

/* That one language has. */
#define MOST_OFF_HEAP_KINDS 12

struct off_heap_sum {
    const struct off_heap_kind *kind;
    uint64_t bytes;
};

/* Some blocks, added up by kind. */
struct off_heap_account {
    struct off_heap_sum rows[MOST_OFF_HEAP_KINDS]; /* largest first */
    size_t count;
    uint64_t bytes;
};

void account_add(struct off_heap_account *account, const struct off_heap_block *block);
struct off_heap_account account_of(const struct off_heap *found);

/* `strength` is the dominator tree's, by node. */
static inline bool find_off_heap(struct interpreter *interpreter, const struct strengths *strength,
                                 struct off_heap *found, struct error *error)
{
    return !interpreter->language->find_off_heap ||
           interpreter->inspector.heap->reader->lacks_fields ||
           interpreter->language->find_off_heap(interpreter, strength, found, error);
}
