#include "analysis/dominators/locator.h"

bool locator_init(struct locator *locator, const struct heap *heap, struct error *error)
{
    return bitset_init(&locator->wanted, graph_node_count(&heap->graph), error);
}

void locator_free(struct locator *locator)
{
    array_free(&locator->wanted);
    array_free(&locator->positions);
}

struct pass {
    struct locator *locator;
    const uint32_t *nodes;
};

#define POSITIONS_AT_ONCE 16

HOT_INLINE bool has_any(const bitset *wanted, const uint32_t *nodes)
{
#pragma GCC unroll 16
    for (size_t i = 0; i < POSITIONS_AT_ONCE; i++)
        if (UNLIKELY(bitset_has(wanted, nodes[i])))
            return true;
    return false;
}

static void locate_slice(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    const struct pass pass = *(struct pass *)context;
    const bitset wanted = pass.locator->wanted;
    for (size_t position = begin; position < end;) {
        while (position + POSITIONS_AT_ONCE < end && !has_any(&wanted, pass.nodes + position))
            position += POSITIONS_AT_ONCE;
        for (size_t stop = MIN(position + POSITIONS_AT_ONCE, end); position < stop; position++)
            if (UNLIKELY(bitset_has(&wanted, pass.nodes[position])))
                pass.locator->positions.at[bitset_rank(&wanted, pass.nodes[position])] =
                    (uint32_t)position + 1;
    }
}

bool locator_run(struct locator *locator, const struct tree *tree, unsigned threads,
                 struct error *error)
{
    array_free(&locator->positions);
    if (!array_resize(&locator->positions, bitset_count(&locator->wanted), error))
        return false;
    if (locator->positions.count)
        parallel_slices(threads, tree->node.count, locate_slice,
                        &(struct pass){locator, tree->node.at});
    return true;
}

bool locate_all(const struct heap *heap, const struct tree *tree, unsigned threads, uint32_t *nodes,
                size_t count, struct error *error)
{
    SCOPED(locator_free) struct locator locator = {0};
    if (!locator_init(&locator, heap, error))
        return false;
    for (size_t i = 0; i < count; i++)
        locator_want(&locator, nodes[i]);
    if (!locator_run(&locator, tree, threads, error))
        return false;
    for (size_t i = 0; i < count; i++)
        nodes[i] = locator_position(&locator, nodes[i]);
    return true;
}
