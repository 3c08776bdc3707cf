/* In a dominator tree, a node's parent is the nearest common ancestor of the nodes that refer to it
 * from outside its own subtree. So every such edge must start under the parent, which shows that
 * the parent is not too deep. And one must start at the parent itself, or two in different branches
 * of it, as they would not if it were too shallow. */
#include "analysis/dominators/tree.h"

#include "heap/verifier.h"

#define SEVERAL_BRANCHES NONE

struct placement {
    uint32_t parent;
    uint32_t depth;
    uint32_t branch; /* the child of the parent through which edges have come; 0 if none has */
};

struct verifier {
    const struct tree *tree;
    const struct heap *heap;
    u32_array position_plus_one;        /* by node */
    ARRAY(struct placement) placements; /* by position */
    u32_array ancestors;                /* of the position at hand, by depth */
};

static void verifier_free(struct verifier *verifier)
{
    array_free(&verifier->position_plus_one);
    array_free(&verifier->placements);
    array_free(&verifier->ancestors);
}

/* Subtrees nest, and each position agrees with its node. */
static const char *check_layout(struct verifier *verifier)
{
    const struct tree *tree = verifier->tree;
    const struct heap *heap = verifier->heap;
    struct placement *placements = verifier->placements.at;
    uint32_t count = (uint32_t)tree->node.count;
    INVARIANT(count && tree->node.at[0] == heap->graph.root && tree_end(tree, 0) == count);
    INVARIANT(tree->bytes_before.count == (size_t)count + 1 && !tree_bytes_before(tree, 0));
    for (uint32_t position = 0; position < count; position++) {
        uint32_t node = tree->node.at[position];
        INVARIANT(node < graph_node_count(&heap->graph) && !verifier->position_plus_one.at[node]);
        verifier->position_plus_one.at[node] = position + 1;
        INVARIANT(tree_shape_at(tree, position) == heap_shape_of(heap, node));
        INVARIANT(tree_bytes_before(tree, (size_t)position + 1) ==
                  tree_bytes_before(tree, position) + heap_shallow_size(heap, node));
        if (!position)
            continue;
        uint32_t parent = position - 1;
        while (tree_end(tree, parent) <= position)
            parent = placements[parent].parent;
        INVARIANT(tree_end(tree, position) <= tree_end(tree, parent));
        placements[position] = (struct placement){parent, placements[parent].depth + 1, 0};
    }
    return NULL;
}

static const char *check_totals(const struct verifier *verifier)
{
    const struct tree *tree = verifier->tree;
    const struct heap *heap = verifier->heap;
    struct amount totals[STRENGTH_COUNT] = {[STRONG].bytes = heap->totals.bytes_outside_objects};
    INVARIANT(tree->strength.count == graph_node_count(&heap->graph));
    INVARIANT(strength_of(&tree->strength, heap->graph.root) == STRONG);
    for (uint32_t node = 0; node < tree->strength.count; node++) {
        enum strength strength = strength_of(&tree->strength, node);
        INVARIANT(strength < STRENGTH_COUNT);
        INVARIANT((strength == UNREACHABLE) == !verifier->position_plus_one.at[node]);
        totals[strength].count += heap_counts(heap, node);
        totals[strength].bytes += heap_shallow_size(heap, node);
    }
    INVARIANT(memcmp(totals, tree->by_strength, sizeof totals) == 0);
    return NULL;
}

static const char *check_edge(struct verifier *verifier, uint32_t from, uint32_t target,
                              enum strength strength)
{
    const struct tree *tree = verifier->tree;
    enum strength passed_on = MIN(strength, strength_of(&tree->strength, tree->node.at[from]));
    INVARIANT(strength_of(&tree->strength, target) >= passed_on);
    uint32_t to = verifier->position_plus_one.at[target] - 1;
    bool counts = passed_on == STRONG || strength_of(&tree->strength, target) != STRONG;
    if (!counts || (from >= to && from < tree_end(tree, to)))
        return NULL;
    struct placement *placement = &verifier->placements.at[to];
    INVARIANT(from >= placement->parent && from < tree_end(tree, placement->parent));
    uint32_t branch =
        from == placement->parent ? SEVERAL_BRANCHES : verifier->ancestors.at[placement->depth];
    placement->branch =
        !placement->branch || placement->branch == branch ? branch : SEVERAL_BRANCHES;
    return NULL;
}

static const char *check_edges(struct verifier *verifier)
{
    const struct tree *tree = verifier->tree;
    const char *broken = NULL;
    for (uint32_t from = 0; !broken && from < tree->node.count; from++) {
        verifier->ancestors.at[verifier->placements.at[from].depth] = from;
        struct edge_range edges = graph_edges(&verifier->heap->graph, tree->node.at[from]);
        for (const uint32_t *edge = edges.begin; !broken && edge < edges.end; edge++)
            broken = check_edge(verifier, from, *edge, STRONG);
        if (!heap_is_object(verifier->heap, tree->node.at[from]))
            continue;
        struct weak_range weak = heap_weak_edges(verifier->heap, tree->node.at[from]);
        for (const struct weak_edge *edge = weak.begin; !broken && edge != weak.end; edge++)
            broken = check_edge(verifier, from, edge->to, edge->strength);
    }
    for (uint32_t position = 1; !broken && position < tree->node.count; position++)
        INVARIANT(verifier->placements.at[position].branch == SEVERAL_BRANCHES);
    return broken;
}

bool tree_verify(const struct tree *tree, const struct heap *heap, const char **broken,
                 struct error *error)
{
    SCOPED(verifier_free) struct verifier verifier = {tree, .heap = heap};
    *broken = heap_broken_invariant(heap);
    if (*broken)
        return true;
    if (!array_resize(&verifier.position_plus_one, graph_node_count(&heap->graph), error) ||
        !array_resize(&verifier.placements, tree->node.count, error) ||
        !array_resize(&verifier.ancestors, tree->node.count, error))
        return false;
    *broken = check_layout(&verifier);
    *broken = *broken ? *broken : check_totals(&verifier);
    *broken = *broken ? *broken : check_edges(&verifier);
    return true;
}
