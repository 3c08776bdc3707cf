/* Checks a dominator tree against its heap, by other means than those that built it. Builds that
 * keep assertions run it on every tree that they build. It is linear, in 16 bytes a node. */
#pragma once

#include "analysis/dominators/tree.h"

/* Sets `*broken` as heap_broken_invariant would, for the heap and then the tree. Fails only for
 * lack of memory. */
bool tree_verify(const struct tree *tree, const struct heap *heap, const char **broken,
                 struct error *error);
