/* From ids to nodes at a steady cost, even in a format that finds an id by scanning. For those,
 * the first question builds a map. Any thread may ask. */
#pragma once

#include "heap/id_map.h"
#include "heap/inspector.h"

#include <pthread.h>

struct id_index {
    const struct heap *heap;
    pthread_mutex_t lock;
    atomic_bool tried;
    bool built;
    struct id_map map;
};

void id_index_init(struct id_index *index, const struct heap *heap);
void id_index_free(struct id_index *index);

/* NONE if no object has the id. */
uint32_t id_index_find(struct id_index *index, uint64_t id);
