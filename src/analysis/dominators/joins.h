#pragma once

#include "base/bitset.h"
#include "base/parallel.h"
#include "heap/graph.h"

/* Finds the joins: the root, and the nodes with more than one incoming edge. */
bool find_joins(const struct graph *graph, unsigned threads, bitset *joins, struct error *error);
