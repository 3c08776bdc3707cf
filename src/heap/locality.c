#include "heap/locality.h"

#include <stdlib.h>

#define SAMPLES 8192

/* The nodes are cut into so many stretches. An edge that is shorter than one is near. */
#define STRETCHES 128

/* With more of the edges than this missing, a search takes over ten times as long. */
#define MOST_MISSES (SAMPLES / 10)

/* An edge is no miss if one of the few before it led to the same place, as in an array whose
 * elements are far away but in order. */
#define RECENT_EDGES 16
#define SAME_PLACE 4096 /* nodes */

static uint32_t distance(uint32_t a, uint32_t b)
{
    return MAX(a, b) - MIN(a, b);
}

static bool follows_another(const uint32_t *targets, uint64_t edge)
{
    for (uint64_t back = 1; back <= MIN(edge, RECENT_EDGES); back++)
        if (distance(targets[edge - back], targets[edge]) < SAME_PLACE)
            return true;
    return false;
}

double graph_share_needed(const struct graph *graph)
{
    uint32_t arrivals[STRETCHES] = {0};
    uint32_t length = graph_node_count(graph) / STRETCHES + 1;
    uint64_t step = graph->targets.count / SAMPLES;
    uint32_t from = 0;
    for (uint64_t i = 0; step && i < SAMPLES; i++) {
        uint64_t edge = i * step + hash_number(i) % step;
        uint32_t to = graph->targets.at[edge];
        from = graph_source_of(graph, edge, from);
        arrivals[to / length] +=
            distance(from, to) > length && !follows_another(graph->targets.at, edge);
    }
    qsort(arrivals, STRETCHES, sizeof *arrivals, compare_u32);
    size_t left_out = 0;
    for (uint32_t misses = 0;
         left_out < STRETCHES && (misses += arrivals[left_out]) <= MOST_MISSES;)
        left_out++;
    return 1 - (double)left_out / STRETCHES;
}
