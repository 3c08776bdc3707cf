#include "analysis/joins.h"

/* Each thread needs two bits a node of its own, and a few threads saturate memory. */
#define MOST_COUNTERS 4

struct sightings {
    uint32_t once;
    uint32_t twice;
};

struct counting {
    const uint32_t *targets;
    ARRAY(struct sightings) by_worker[MOST_COUNTERS];
};

static void counting_free(struct counting *counting)
{
    for (size_t i = 0; i < MOST_COUNTERS; i++)
        array_free(&counting->by_worker[i]);
}

static void count_edges(void *context, unsigned worker, size_t begin, size_t end)
{
    const struct counting *counting = context;
    const uint32_t *targets = counting->targets;
    struct sightings *words = counting->by_worker[worker].at;
    for (size_t i = begin; i < end; i++) {
        struct sightings *word = &words[targets[i] / 32];
        uint32_t bit = 1U << (targets[i] % 32);
        word->twice |= word->once & bit;
        word->once |= bit;
    }
}

bool find_joins(const struct graph *graph, unsigned threads, bitset *joins, struct error *error)
{
    SCOPED(counting_free) struct counting counting = {.targets = graph->targets.at};
    threads = MIN(threads, MOST_COUNTERS);
    if (!bitset_init(joins, graph_node_count(graph), error))
        return false;
    for (unsigned i = 0; i < threads; i++)
        if (!array_resize(&counting.by_worker[i], joins->count, error))
            return false;
    parallel_slices(threads, graph->targets.count, count_edges, &counting);

    for (size_t word = 0; word < joins->count; word++) {
        uint32_t once = 0;
        for (unsigned i = 0; i < threads; i++) {
            struct sightings seen = counting.by_worker[i].at[word];
            joins->at[word].bits |= seen.twice | (once & seen.once);
            once |= seen.once;
        }
    }
    bitset_add(joins, graph->root);
    return true;
}
