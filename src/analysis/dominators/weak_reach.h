/* What only weak edges reach.
 *
 * A strongly reachable object's dominators are those of the strong graph: no path through a weak
 * edge counts for it. For any other object, all edges count. */
#pragma once

#include "analysis/dominators/dominators.h"
#include "heap/heap.h"

/* Takes the dominators of the strong graph and appends the other reachable nodes. Sets each node's
 * `strength`. */
bool add_weakly_reachable(const struct heap *heap, struct work *work, struct dominators *dominators,
                          u8_array *strength, struct error *error);
