#include "analysis/findings/cycles.h"

#include "analysis/paths/search.h"
#include "languages/links.h"

#define MOST_LINKS 12

void cycle_free(struct cycle *cycle)
{
    text_free(&cycle->links);
}

static bool is_wanted(const struct heap *heap, const struct tree *tree, const bitset *types,
                      uint32_t node)
{
    return strength_of(&tree->strength, node) == UNREACHABLE &&
           (!types || bitset_has(types, heap_type_of(heap, node)));
}

struct amount garbage_of_types(const struct heap *heap, const struct tree *tree,
                               const bitset *types)
{
    struct amount amount = {0};
    for (uint32_t node = 0; node < heap->totals.object_count; node++) {
        if (!is_wanted(heap, tree, types, node))
            continue;
        amount.count++;
        amount.bytes += heap_shallow_size(heap, node);
    }
    return amount;
}

/* One referrer of each unreachable node, plus one. */
static bool find_keepers(const struct heap *heap, const struct tree *tree, u32_array *keepers,
                         struct error *error)
{
    if (!array_resize(keepers, graph_node_count(&heap->graph), error))
        return false;
    for (uint32_t from = 0; from < keepers->count; from++) {
        if (strength_of(&tree->strength, from) != UNREACHABLE)
            continue;
        struct edge_range edges = graph_edges(&heap->graph, from);
        for (const uint32_t *to = edges.begin; to < edges.end; to++)
            if (strength_of(&tree->strength, *to) == UNREACHABLE &&
                (!keepers->at[*to] || *to != from))
                keepers->at[*to] = from + 1;
    }
    return true;
}

/* Ties go by the type, so that like cycles are told by like objects. */
static uint64_t merit_of(const struct interpreter *interpreter, uint32_t node)
{
    const struct heap *heap = interpreter->inspector.heap;
    uint32_t type = heap_type_of(heap, node);
    uint32_t merit =
        2 * owner_of_type(interpreter, type) + (interpreter->roles.at[type] == ROLE_PLAIN);
    return heap_is_object(heap, node) ? pair_key(merit + 1, type) : 0;
}

/* The best object of the cycle that the keepers lead back to, by Brent's method; NONE if they end.
 */
static uint32_t head_of_cycle(const struct interpreter *interpreter, const u32_array *keepers,
                              uint32_t node)
{
    uint32_t mark = node;
    for (uint64_t steps = 1; (node = keepers->at[node] - 1) != mark; steps++) {
        if (node == NONE)
            return NONE;
        mark = steps & (steps - 1) ? mark : node;
    }
    uint32_t best = mark;
    while ((node = keepers->at[node] - 1) != mark)
        best = merit_of(interpreter, node) > merit_of(interpreter, best) ? node : best;
    return best;
}

/* The nodes of a shortest way from one on a cycle back to it, with that one at both ends. */
static bool find_way_round(const struct heap *heap, const struct tree *tree, uint32_t start,
                           u32_array *way, struct error *error)
{
    SCOPED(map_free) struct map parents = {0};
    SCOPED_ARRAY u32_array queue = {0};
    if (!array_push(&queue, error, start) || !array_push(way, error, start))
        return false;
    for (size_t head = 0; map_get(&parents, start) == NONE; head++) {
        struct edge_range edges = graph_edges(&heap->graph, queue.at[head]);
        for (const uint32_t *to = edges.begin; to < edges.end; to++)
            if (strength_of(&tree->strength, *to) == UNREACHABLE &&
                map_get(&parents, *to) == NONE &&
                (!map_put(&parents, *to, queue.at[head], error) || !array_push(&queue, error, *to)))
                return false;
    }
    uint32_t node = start;
    do
        if (!array_push(way, error, node = map_get(&parents, node)))
            return false;
    while (node != start);
    reverse_nodes(way->at, way->count);
    return true;
}

/* Keys and indexes differ from one such cycle to the next, and may be the program's data. */
static void add_links(struct interpreter *interpreter, const u32_array *way, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    for (size_t i = 0; i + 1 < way->count; i++) {
        struct field via = {.kind = FIELD_RUNTIME};
        const struct frame *frame = heap_frame(heap, way->at[i]);
        if (i == MOST_LINKS) {
            text_add(text, "... -> ");
            break;
        }
        if (frame)
            interpreter->language->add_site(heap, frame, text);
        else
            text_add(text, heap_class_name(heap, way->at[i]));
        inspect_edge(&interpreter->inspector, way->at[i], way->at[i + 1], &via);
        if (via.kind == FIELD_ELEMENT || name_is_data(&via))
            text_add(text, "[*]");
        else if (via.name && via.kind != FIELD_RUNTIME)
            text_printf(text, frame ? " local %s" : ".%s", via.name);
        text_add(text, " -> ");
    }
    text_add(text, heap_class_name(heap, way->at[0]));
}

/* Takes objects at even distances in bytes. */
static size_t sample_garbage(const struct heap *heap, const struct tree *tree, const bitset *types,
                             uint32_t sample[COLLECTION_SAMPLE])
{
    uint64_t stride = garbage_of_types(heap, tree, types).bytes / COLLECTION_SAMPLE + 1;
    uint64_t bytes = 0;
    size_t count = 0;
    for (uint32_t node = 0; node < heap->totals.object_count; node++) {
        bytes += is_wanted(heap, tree, types, node) ? heap_shallow_size(heap, node) : 0;
        while (count < COLLECTION_SAMPLE && count * stride + stride / 2 < bytes)
            sample[count++] = node;
    }
    return count;
}

bool find_cycle(struct interpreter *interpreter, const struct tree *tree, uint32_t node,
                const bitset *types, struct cycle *cycle, struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    SCOPED_ARRAY u32_array keepers = {0};
    SCOPED_ARRAY u32_array way = {0};
    SCOPED_ARRAY bitset its_type = {0};
    uint32_t heads[COLLECTION_SAMPLE] = {node};
    size_t asked = node == NONE ? sample_garbage(heap, tree, types, heads) : 1;
    size_t found = 0;
    if (!find_keepers(heap, tree, &keepers, error))
        return false;
    for (size_t i = 0; i < asked; i++)
        found += (heads[found] = head_of_cycle(interpreter, &keepers, heads[i])) != NONE;
    cycle->node = commonest_in_sample(heap, heads, found).node;
    if (cycle->node == NONE)
        return true;
    size_t alike = 0;
    for (size_t i = 0; i < found; i++)
        alike += heap_type_of(heap, heads[i]) == heap_type_of(heap, cycle->node);
    cycle->keeps_most = alike > asked / 2;
    if (!bitset_init(&its_type, heap->types.count, error) ||
        !find_way_round(heap, tree, cycle->node, &way, error))
        return false;
    bitset_add(&its_type, heap_type_of(heap, cycle->node));
    cycle->count = garbage_of_types(heap, tree, &its_type).count;
    add_links(interpreter, &way, &cycle->links);
    return text_check(&cycle->links, error);
}
