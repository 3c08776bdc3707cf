/* Once a heap has been read, its two columns by node are packed, to about a third of their size. */
#pragma once

#include "base/parallel.h"
#include "heap/heap.h"

/* Shapes are numbered anew, the commonest first, so that most take few bits. */
bool heap_pack(struct heap *heap, struct work *work, struct error *error);
