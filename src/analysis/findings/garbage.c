#include "analysis/findings/garbage.h"

#include "base/quantity.h"

/* Garbage is worth a word when it is this much, and a quarter of the dump. */
#define MUCH_GARBAGE (8 * MIB)

static const struct unrecorded UNKNOWN_HOLDER = {
    "references that the dump does not record",
    "These objects outlived the full collection before the dump, yet no recorded root reaches "
    "them.",
    "Look at what creates them, and at native code or agents that may keep them.",
};

static const struct unrecorded CYCLES = {
    "reference cycles that have not been collected",
    "Objects that refer to one another outlive their last use until the cycle collector runs, and "
    "it goes by their number, not their size.",
    "Break the cycle with a weak reference or by clearing a link when done, or run the collector.",
};

static bool is_much(uint64_t bytes, const struct tree *tree)
{
    return bytes >= MUCH_GARBAGE && bytes >= tree_reachable(tree).bytes / 3;
}

static int largest_first(const void *left, const void *right)
{
    const struct garbage_class *a = left;
    const struct garbage_class *b = right;
    return a->amount.bytes != b->amount.bytes ? COMPARE(b->amount.bytes, a->amount.bytes)
                                              : COMPARE(a->type, b->type);
}

/* Of the unreachable objects in `among`, or with NULL of all; `is_filler` may be NULL too. Classes
 * of one name count as one. */
static bool total_part(const struct heap *heap, const struct tree *tree, const bitset *among,
                       bool (*is_filler)(const char *), struct garbage_part *part,
                       struct error *error)
{
    SCOPED_ARRAY ARRAY(struct garbage_class) classes = {0};
    SCOPED_ARRAY u32_array class_of_type = {0};
    SCOPED(map_free) struct map by_name = {0};
    if (!array_resize(&classes, heap->types.count, error) ||
        !array_resize(&class_of_type, heap->types.count, error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++) {
        class_of_type.at[type] = MIN(type, map_get(&by_name, heap->types.at[type].name));
        classes.at[type].type = type;
        if (!map_put(&by_name, heap->types.at[type].name, class_of_type.at[type], error))
            return false;
    }
    for (uint32_t node = 0; node < heap->totals.object_count; node++) {
        if (strength_of(&tree->strength, node) != UNREACHABLE ||
            (among && !bitset_has(among, node)))
            continue;
        const struct shape *shape = &heap->shapes.at[heap_shape_of(heap, node)];
        struct garbage_class *row = &classes.at[class_of_type.at[shape->type]];
        row->example = node;
        row->amount.count += shape->count != 0;
        row->amount.bytes += shape->count ? shape->size : 0;
    }
    for (struct garbage_class *row = classes.at; row < array_end(&classes); row++) {
        if (is_filler && is_filler(heap_type_name(heap, row->type)))
            row->amount = (struct amount){0};
        part->amount.count += row->amount.count;
        part->amount.bytes += row->amount.bytes;
    }
    array_sort(&classes, largest_first);
    for (size_t i = 0; i < MIN(classes.count, GARBAGE_CLASSES); i++)
        part->classes[i] = classes.at[i];
    return true;
}

/* The unreachable objects that the unreachable instances of a type lead to. */
static bool mark_from(const struct heap *heap, const struct tree *tree, uint32_t type,
                      bitset *marked, struct error *error)
{
    SCOPED_ARRAY u32_array pending = {0};
    if (!bitset_init(marked, graph_node_count(&heap->graph), error))
        return false;
    for (uint32_t node = 0; node < heap->totals.object_count; node++)
        if (strength_of(&tree->strength, node) == UNREACHABLE && heap_type_of(heap, node) == type &&
            !array_push(&pending, error, node))
            return false;
    while (pending.count) {
        uint32_t node = pending.at[--pending.count];
        struct edge_range edges = graph_edges(&heap->graph, node);
        bitset_add(marked, node);
        for (const uint32_t *to = edges.begin; to < edges.end; to++) {
            if (strength_of(&tree->strength, *to) != UNREACHABLE || bitset_has(marked, *to))
                continue;
            bitset_add(marked, *to);
            if (!array_push(&pending, error, *to))
                return false;
        }
    }
    return true;
}

bool find_garbage(struct interpreter *interpreter, const struct tree *tree, bool was_collected,
                  struct garbage *garbage, struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    const struct finding_rules *rules = interpreter->language->findings;
    SCOPED_ARRAY bitset marked = {0};
    uint64_t bytes = tree->by_strength[UNREACHABLE].bytes;
    bool is_in_cycles = interpreter->language->counts_references;
    uint64_t many_cycles = heap_has_fact(heap, COLLECTOR_OFF_FACT) ? MIB : MUCH_GARBAGE;
    /* In a dump that was cut, the roots may be what is missing. */
    if (heap->totals.truncated || !(is_in_cycles ? bytes >= many_cycles : is_much(bytes, tree)))
        return true;
    if (!total_part(heap, tree, NULL, NULL, &garbage->all, error) ||
        (is_in_cycles && !find_cycle(interpreter, tree, NONE, NULL, &garbage->cycle, error)))
        return false;
    if (garbage->cycle.links.chars.count) {
        garbage->holder = &CYCLES;
        garbage->held = garbage->all;
    }
    if (!rules)
        return true;
    uint32_t orphans = heap_type_named(heap, rules->orphan_class);
    if (orphans != NONE && (!mark_from(heap, tree, orphans, &marked, error) ||
                            !total_part(heap, tree, &marked, NULL, &garbage->held, error)))
        return false;
    if (is_much(garbage->held.amount.bytes, tree)) {
        garbage->holder = rules->orphans_holder;
        return true;
    }
    const struct unrecorded *holder = rules->missing_roots(heap);
    garbage->held = (struct garbage_part){0};
    if (!holder && !was_collected)
        return true;
    if (!total_part(heap, tree, NULL, rules->is_filler, &garbage->held, error))
        return false;
    if (is_much(garbage->held.amount.bytes, tree))
        garbage->holder = holder ? holder : &UNKNOWN_HOLDER;
    return true;
}
