/* Looks ahead of a search, on all cores and with many cache misses in flight. For a stretch of the
 * queue, it lists the edges that may lead somewhere new. The search then takes those in order, and
 * so finds just what it would have found a step at a time. */
#pragma once

#include "analysis/paths/search.h"

#define WIDE 512 /* edges of one node */

#define STRETCH_NODES 2048
#define STRETCH_LEADS ((size_t)4 * STRETCH_NODES)

/* A lead is an edge from a place in the queue. If its target is no object, the node there needs a
 * step of its own. One that is not plain has a single lead, to the number after the last node's. */
struct stretch {
    size_t count;
    uint32_t places[STRETCH_LEADS];
    uint32_t targets[STRETCH_LEADS];
};

bool reserve_stretches(struct search *search, struct error *error);

/* Covers the places from the head up to `*end`, which it may lower. Returns how many stretches. */
size_t survey_stretches(const struct search *search, size_t *end);
