/* DevTools' shallow sizes: a backing store or other hidden part gives its size to its owner, if
 * exactly one object reaches it through such parts. */
#include "formats/v8/reading.h"

/* In `owners`, which otherwise holds a node plus one. */
#define UNOWNED 0
#define SHARED NONE

static bool is_part(const struct v8_reading *reading, uint32_t node)
{
    enum node_kind kind = node_kind(reading, node);
    return kind == NODE_HIDDEN || kind == NODE_ARRAY ||
           (node_is(reading, node, NODE_NATIVE, NAME_EXTERNAL_STRING) &&
            reading->detachedness.at[node] != LINK_DETACHED);
}

static bool has_user_roots(const struct v8_reading *reading)
{
    FOR_EACH_EDGE (edge, &reading->heap->graph, 0)
        if (is_user_root(reading, reading->heap->graph.targets.at[edge]))
            return true;
    return false;
}

/* A part changes hands at most twice, so all the claims together take linear time. */
static bool claim_parts(const struct v8_reading *reading, const bitset *parts, uint32_t *owners,
                        uint32_t node, u32_array *stack, struct error *error)
{
    const struct graph *graph = &reading->heap->graph;
    for (uint32_t owner = node + 1;; owner = owners[node]) {
        FOR_EACH_EDGE (edge, graph, node) {
            uint32_t part = graph->targets.at[edge];
            if (!bitset_has(parts, part) || edge_kind(reading, edge) == EDGE_WEAK ||
                owners[part] == owner || owners[part] == SHARED)
                continue;
            owners[part] = owners[part] == UNOWNED ? owner : SHARED;
            if (!array_push(stack, error, part))
                return false;
        }
        if (!stack->count)
            return true;
        node = stack->at[--stack->count];
    }
}

bool v8_move_sizes(struct v8_reading *reading, struct error *error)
{
    uint32_t node_count = (uint32_t)reading->nodes.rows;
    SCOPED_ARRAY u32_array owners = {0};
    SCOPED_ARRAY u32_array stack = {0};
    SCOPED_ARRAY bitset parts = {0};
    if (!has_user_roots(reading))
        return true;
    if (!array_resize(&owners, node_count, error) || !bitset_init(&parts, node_count, error))
        return false;
    for (uint32_t node = 0; node < node_count; node++)
        if (is_part(reading, node))
            bitset_add(&parts, node);
    for (uint32_t node = 0; node < node_count; node++)
        if (!bitset_has(&parts, node) &&
            !claim_parts(reading, &parts, owners.at, node, &stack, error))
            return false;

    for (uint32_t node = 0; node < node_count; node++) {
        uint32_t owner = owners.at[node] - 1;
        if (owners.at[node] == UNOWNED || owners.at[node] == SHARED || owner == 0 ||
            node_kind(reading, owner) == NODE_SYNTHETIC)
            continue;
        reading->sizes.at[owner] += reading->sizes.at[node];
        reading->sizes.at[node] = 0;
    }
    return true;
}
