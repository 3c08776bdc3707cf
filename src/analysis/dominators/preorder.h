/* Lays a dominator tree out in its own preorder, in little more memory than it came in. */
#pragma once

#include "analysis/dominators/dominators.h"
#include "analysis/dominators/tree.h"

/* Fills in the tree's columns by position, and uses up `found`. */
bool lay_out_in_preorder(struct tree *tree, const struct heap *heap, struct dominators *found,
                         unsigned threads, struct error *error);
