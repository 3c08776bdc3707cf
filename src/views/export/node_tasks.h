/* Going through a heap's reachable nodes on all cores, in stretches. The root comes first. */
#pragma once

#include "views/view.h"

/* A thread's own. */
struct node_worker {
    struct interpreter interpreter;
    struct text text;
    struct text quoted;
    char apart[64]; /* keeps the next thread's off its cache lines */
};

struct node_tasks {
    const struct heap *heap;
    const struct strengths *strength;
    uint32_t length; /* of a stretch: a multiple of 32, so that no two share a word of a set */
    size_t count;
    ARRAY(struct node_worker) workers;
};

/* `tasks` starts zeroed, and must be freed even after a failure. */
bool node_tasks_init(struct node_tasks *tasks, const struct answer *answer, uint32_t length);
void node_tasks_free(struct node_tasks *tasks);

/* Fails with whatever the worker has failed to read or to find room for. */
bool node_worker_check(const struct node_worker *worker, struct error *error);

/* Of the targets that lie a little after these. */
HOT_INLINE void prefetch_strengths(const struct node_tasks *tasks, struct edge_range edges)
{
    enum { AHEAD = 32 };
    const u32_array *targets = &tasks->heap->graph.targets;
    size_t first = (size_t)(edges.begin - targets->at) + AHEAD;
    size_t count = MIN((size_t)(edges.end - edges.begin), AHEAD);
    for (size_t i = first; i < MIN(first + count, targets->count); i++)
        strength_prefetch(tasks->strength, targets->at[i]);
}

struct node_stretch {
    const struct strengths *strength;
    uint32_t root;
    bool owes_root;
    size_t next;
    size_t end;
};

static inline struct node_stretch stretch_of_task(const struct node_tasks *tasks, size_t task)
{
    const struct graph *graph = &tasks->heap->graph;
    return (struct node_stretch){tasks->strength, graph->root, !task, task * tasks->length,
                                 MIN((task + 1) * tasks->length, graph_node_count(graph))};
}

HOT_INLINE bool stretch_next(struct node_stretch *stretch, uint32_t *node)
{
    if (UNLIKELY(stretch->owes_root)) {
        stretch->owes_root = false;
        *node = stretch->root;
        return true;
    }
    while (stretch->next < stretch->end) {
        *node = (uint32_t)stretch->next++;
        if (LIKELY(*node != stretch->root && strength_of(stretch->strength, *node) != UNREACHABLE))
            return true;
    }
    return false;
}
