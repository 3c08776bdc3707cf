/* How much memory it takes to search a graph in reasonable time.
 *
 * Most references lead to a neighbour in the file, or to one of a few popular places, and a search
 * then needs little of the graph at once. Where they lead anywhere, each that misses what is in
 * memory costs as much as a hundred that do not. */
#pragma once

#include "heap/graph.h"

/* The share of a graph's columns, from 0 to 1, that has to be in memory. It is judged from a sample
 * of the edges, the same one each time. */
double graph_share_needed(const struct graph *graph);
