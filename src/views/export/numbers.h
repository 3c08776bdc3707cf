/* A node has one number in the tables of a CSV export and in a heap snapshot for DevTools, whose
 * ids are too short for addresses. */
#pragma once

#include "heap/heap.h"

static inline uint32_t exported_number(const struct heap *heap, uint32_t node)
{
    return node == heap->graph.root ? 0 : node + 1;
}
