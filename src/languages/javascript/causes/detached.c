/* Nodes that have left a page's document. */
#include "languages/javascript/causes/detectors.h"

#include "base/quantity.h"

#include <string.h>

static const struct cause DETACHED_DOM = {
    "detached-dom",
    "These nodes have left the document, and a reference to any one keeps its whole tree.",
    "When a node is removed, drop the reference to it, or remove the listener that captured it.",
};

static bool is_detached_node(const char *class_name)
{
    static const char *const KINDS[] = {
        "<", "Text", "Comment", "HTML", "SVG", "DocumentFragment", "ShadowRoot"};
    for (size_t i = 0; starts_with(class_name, "Detached ") && i < COUNT_OF(KINDS); i++)
        if (starts_with(class_name + strlen("Detached "), KINDS[i]))
            return true;
    return false;
}

struct forest {
    bitset is_node; /* by type */
    bitset seen;
    u32_array pending;
    uint64_t trees;
    uint64_t nodes;
};

static void forest_free(struct forest *forest)
{
    array_free(&forest->is_node);
    array_free(&forest->seen);
    array_free(&forest->pending);
}

/* Each node refers to its parent and to its first child, so any one leads to its whole tree. */
static bool add_tree(const struct namer *namer, struct forest *forest, uint32_t node)
{
    forest->trees++;
    bitset_add(&forest->seen, node);
    for (;; node = forest->pending.at[--forest->pending.count]) {
        forest->nodes++;
        struct edge_range edges = graph_edges(&namer->heap->graph, node);
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
            if (bitset_has(&forest->seen, *edge) ||
                !bitset_has(&forest->is_node, heap_type_of(namer->heap, *edge)))
                continue;
            bitset_add(&forest->seen, *edge);
            if (!array_push(&forest->pending, namer->error, *edge))
                return false;
        }
        if (!forest->pending.count)
            return true;
    }
}

/* The node that the program holds says more than the rows that are linked below it. */
static void describe_by_trees(const struct namer *namer, const struct forest *forest,
                              struct suspect *suspect)
{
    struct path *path = &suspect->path;
    size_t first = holder_anchor(&suspect->holder)->step;
    while (first < path->length &&
           !bitset_has(&forest->is_node, heap_type_of(namer->heap, path->steps[first].node)))
        first++;
    if (first == path->length)
        return;
    path->length = first + 1;
    holder_end_at(&suspect->holder, first);
    suspect->count = first < suspect->common_steps ? 1 : forest->trees;
    suspect->common_steps = MIN(suspect->common_steps, path->length);
    suspect->accumulation.kind = ACCUMULATES_NOTHING;
}

bool js_explain_detached(struct namer *namer, struct suspect *suspect)
{
    const struct heap *heap = namer->heap;
    SCOPED(forest_free) struct forest forest = {0};
    if (!bitset_init(&forest.is_node, heap->types.count, namer->error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++)
        if (is_detached_node(heap_type_name(heap, type)))
            bitset_add(&forest.is_node, type);
    if (!bitset_count(&forest.is_node))
        return true;
    if (!bitset_init(&forest.seen, graph_node_count(&heap->graph), namer->error))
        return false;
    uint64_t kept = 0;
    for (size_t i = 0; i < suspect->charged.count; i++) {
        uint32_t at = suspect->charged.at[i];
        for (uint32_t end = tree_end(namer->tree, at), counted = at; at < end; at++) {
            if (!bitset_has(&forest.is_node, tree_type_at(namer->tree, heap, at)))
                continue;
            kept += at >= counted ? tree_retained(namer->tree, at) : 0;
            counted = MAX(counted, tree_end(namer->tree, at));
            if (!bitset_has(&forest.seen, js_node_at(namer, at)) &&
                !add_tree(namer, &forest, js_node_at(namer, at)))
                return false;
        }
    }
    if (kept < suspect->weight.strong / 4)
        return true;
    if (!js_explain_timers(namer, suspect) ||
        (!suspect->cause && !js_explain_dom_listeners(namer, suspect)))
        return false;
    describe_by_trees(namer, &forest, suspect);
    suspect->cause = &DETACHED_DOM;
    text_printf(&suspect->evidence, "%sHere %s detached tree%s %s nodes.",
                suspect->evidence.chars.count ? " " : "", readable_count(forest.trees).text,
                forest.trees == 1 ? " has" : "s have", readable_count(forest.nodes).text);
    return true;
}
