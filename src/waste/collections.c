/* An empty collection could go, with all its insides. Any other could have a shorter array. */
#include "waste/audit.h"

/* As the map inside a Properties, which the program cannot do without. */
static bool is_inside_collection(const struct audit *audit, uint32_t node)
{
    uint32_t parent = audit_parent(audit, node);
    return audit->interpreter->language->builds_collections && parent != NONE &&
           role_of_node(audit->interpreter, parent) == ROLE_COLLECTION &&
           audit_trait(audit, parent) != TRAIT_WRAPPER;
}

/* Marks an empty collection and the wrappers around it, which are as empty. */
static void mark_empty(const struct audit *audit, uint32_t node, bitset *empty)
{
    while (node != NONE && !bitset_has(empty, node)) {
        bitset_add(empty, node);
        node = audit_parent(audit, node);
        node = node != NONE && audit_trait(audit, node) == TRAIT_WRAPPER ? node : NONE;
    }
}

/* What would be needed again, such as a comparator, stays; so does what other kinds count. */
static bool is_own_part(const struct audit *audit, uint32_t node)
{
    enum role role = role_of_node(audit->interpreter, node);
    return role != ROLE_DATA && role != ROLE_CLASS && audit_trait(audit, node) != TRAIT_BOX &&
           audit->interpreter->language->is_runtime_class(heap_class_name(audit->heap, node));
}

static bool list_parts(const struct audit *audit, uint32_t position, u32_array *parts,
                       struct error *error)
{
    const struct tree *tree = audit->tree;
    parts->count = 0;
    for (uint32_t at = position; at < tree_end(tree, position);) {
        if (at != position && !is_own_part(audit, tree->node.at[at]))
            at = tree_end(tree, at);
        else if (!array_push(parts, error, tree->node.at[at++]))
            return false;
    }
    return true;
}

/* One that many refer to is a singleton, which saves memory. Its own views do not count. */
static bool is_shared(const struct audit *audit, const u32_array *parts)
{
    uint32_t node = parts->at[0];
    unsigned referrers = audit->referrers.at[node];
    for (size_t i = 0; i < parts->count && referrers > 1 && referrers < MANY_REFERRERS; i++) {
        struct edge_range edges = graph_edges(&audit->heap->graph, parts->at[i]);
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
            referrers -= *edge == node;
    }
    return referrers > 1;
}

/* In the tree's order, a wrapper comes before the collection that it alone holds. */
static bool add_empty(struct audit *audit, bitset *empty, struct error *error)
{
    const struct tree *tree = audit->tree;
    SCOPED_ARRAY u32_array parts = {0};
    for (uint32_t position = 0; position < tree->node.count; position++) {
        struct finding finding = {tree->node.at[position], NONE, 0};
        if (!bitset_has(empty, finding.node) || bitset_has(&audit->settled, finding.node))
            continue;
        if (!list_parts(audit, position, &parts, error))
            return false;
        bool stays = is_shared(audit, &parts) || is_inside_collection(audit, finding.node);
        for (size_t i = 0; i < parts.count; i++) {
            /* Even in one that stays, the parts are not empty collections in their own right. */
            empty->at[parts.at[i] / 32].bits &= ~(1U << parts.at[i] % 32);
            if (!stays)
                bitset_add(&audit->settled, parts.at[i]);
            finding.saving += heap_shallow_size(audit->heap, parts.at[i]);
        }
        if (!stays && finding.saving && !array_push(&audit->found[WASTE_EMPTY], error, finding))
            return false;
    }
    return true;
}

/* Of a set and the map inside it, the set is what the program made. */
static uint32_t outermost(const struct audit *audit, uint32_t node)
{
    uint32_t parent = audit_parent(audit, node);
    return parent != NONE && audit_trait(audit, parent) == TRAIT_WRAPPER ? parent : node;
}

bool find_wasteful_collections(struct audit *audit, struct error *error)
{
    SCOPED_ARRAY bitset empty = {0};
    if (!bitset_init(&empty, graph_node_count(&audit->heap->graph), error))
        return false;
    const struct slack *slacks = audit->slacks.at;
    for (size_t i = 0; i < audit->slacks.count; i++)
        if (slacks[i].empty)
            mark_empty(audit, slacks[i].node, &empty);
    if (!add_empty(audit, &empty, error))
        return false;

    for (size_t i = 0; i < audit->slacks.count; i++) {
        uint32_t array = slacks[i].array;
        if (array == NONE || audit->referrers.at[array] != 1 || bitset_has(&audit->settled, array))
            continue;
        bitset_add(&audit->settled, array);
        struct finding finding = {outermost(audit, slacks[i].node), NONE, slacks[i].spare_bytes};
        if (!array_push(&audit->found[WASTE_SPARSE], error, finding))
            return false;
    }
    array_free(&audit->slacks);
    return true;
}
