/* Which of a wide node's fields leads to a target, without reading them all.
 *
 * The paths to a collection's elements each go through its array. Once a node has been read as
 * often as an index of it costs, the inspector keeps one. */
#pragma once

#include "heap/inspector.h"

/* As `inspect_edge`; but also false if the node has no index yet. */
bool edge_index_find(struct inspector *inspector, uint32_t from, uint32_t to, struct field *field);

/* The fields have names, so this is needed when the heap's names change. */
void edge_indexes_forget(struct inspector *inspector);
