#include "analysis/dominators/dominators.h"

/* Each thread needs two bits a node of its own, and a few threads saturate memory. */
#define MOST_COUNTERS 4
#define LOOK_AHEAD 32

struct counting {
    const uint32_t *targets;
    /* For 32 nodes each: those seen once in the low half, and twice in the high half. */
    u64_array by_worker[MOST_COUNTERS];
};

static void counting_free(struct counting *counting)
{
    for (size_t i = 0; i < MOST_COUNTERS; i++)
        array_free(&counting->by_worker[i]);
}

HOT_INLINE void sight(uint64_t *words, uint32_t node)
{
    uint64_t bit = 1U << (node % 32);
    words[node / 32] |= (words[node / 32] & bit) << 32 | bit;
}

static void count_edges(void *context, unsigned worker, size_t begin, size_t end)
{
    const struct counting *counting = context;
    const uint32_t *targets = counting->targets;
    uint64_t *words = counting->by_worker[worker].at;
    /* Neighbouring edges mostly land in one word and would wait for each other, so four distant
     * stretches are counted in step. */
    size_t quarter = (end - begin) / 4;
    for (size_t i = begin; i < begin + quarter; i++) {
        uint32_t four[] = {targets[i], targets[i + quarter], targets[i + 2 * quarter],
                           targets[i + 3 * quarter]};
        for (size_t k = 0; k < 4 && i + LOOK_AHEAD < begin + quarter; k++)
            __builtin_prefetch(&words[targets[i + LOOK_AHEAD + k * quarter] / 32]);
        sight(words, four[0]);
        sight(words, four[1]);
        sight(words, four[2]);
        sight(words, four[3]);
    }
    for (size_t i = begin + 4 * quarter; i < end; i++)
        sight(words, targets[i]);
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
            uint64_t seen = counting.by_worker[i].at[word];
            joins->at[word].bits |= (uint32_t)(seen >> 32) | (once & (uint32_t)seen);
            once |= (uint32_t)seen;
        }
    }
    bitset_add(joins, graph->root);
    return true;
}
