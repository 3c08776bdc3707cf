/* The last step of building a heap: the nodes for stack frames and for the root. */
#pragma once

#include "heap/heap.h"

bool heap_name_root_kind(struct heap *heap, struct root *root, const char *kind,
                         struct error *error);

/* Adds a root that no frame holds. `kind` is the format's name for it, or NULL for its category's.
 */
bool heap_add_root(struct heap *heap, uint32_t node, enum root_category category, const char *kind,
                   struct error *error);

/* Adds a root that a frame holds, and the frame if it is new. They must come in the order of their
 * frames. The root's `holder` is filled in. */
bool heap_add_local(struct heap *heap, struct frame frame, struct root root, struct error *error);

void heap_sort_roots(struct heap *heap);
void heap_sort_threads(struct heap *heap);

/* Makes the root the node after the frames, gives it the roots whose holder is NONE, and sorts. */
void heap_number_root(struct heap *heap);

/* Makes roots of the fewest of `nodes` that leave all of them strongly reachable. It comes after
 * the objects' edges and `heap_number_root`. */
bool heap_root_unreached(struct heap *heap, const u32_array *nodes, enum root_category category,
                         struct error *error);

/* Needs the objects' edges, and `roots` sorted. Adds the frame nodes and the root.
 *
 * If `infer`, it first makes roots of the fewest objects that leave nothing unreachable, taking
 * class objects and then threads where there is a choice. `*inferred` says how many. */
bool heap_add_root_nodes(struct heap *heap, bool infer, uint32_t *inferred, struct error *error);
