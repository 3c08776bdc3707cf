#include "sql/object_order.h"

#include "sql/database.h"

#include <stdlib.h>
#include <string.h>

struct sorting {
    const struct database *database;
    const char *keys;
    uint32_t runs_per_rank; /* one for each strength, if that is a key */
    u32_array first_run;    /* by shape, plus one; 0 if it is left out */
};

static void sorting_free(struct sorting *sorting)
{
    array_free(&sorting->first_run);
}

static int compare_by(const struct heap *heap, char key, const struct shape *a,
                      const struct shape *b)
{
    switch (key) {
    case KEY_CLASS:
        return strcmp(heap_type_name(heap, a->type), heap_type_name(heap, b->type));
    case KEY_CLASS_DESCENDING:
        return strcmp(heap_type_name(heap, b->type), heap_type_name(heap, a->type));
    case KEY_SHALLOW:
        return COMPARE(a->size, b->size);
    case KEY_SHALLOW_DESCENDING:
        return COMPARE(b->size, a->size);
    case KEY_CLASS_ID:
        return COMPARE(heap->types.at[a->type].node, heap->types.at[b->type].node);
    default:
        return 0;
    }
}

static int by_keys(const void *left, const void *right, void *context)
{
    const struct sorting *sorting = context;
    const struct heap *heap = sorting->database->heap;
    int order = 0;
    for (const char *key = sorting->keys; *key && !order; key++)
        order = compare_by(heap, *key, &heap->shapes.at[*(const uint32_t *)left],
                           &heap->shapes.at[*(const uint32_t *)right]);
    return order;
}

static bool assign_runs(struct sorting *sorting, struct object_order *order, const bitset *shapes,
                        struct error *error)
{
    const struct heap *heap = sorting->database->heap;
    SCOPED_ARRAY u32_array sorted = {0};
    if (!array_resize(&sorting->first_run, heap->shapes.count, error))
        return false;
    for (uint32_t shape = 0; shape < heap->shapes.count; shape++)
        if (heap->shapes.at[shape].count && (!shapes || bitset_has(shapes, shape)) &&
            !array_push(&sorted, error, shape))
            return false;
    array_sort_with(&sorted, by_keys, sorting);
    for (size_t i = 0; i < sorted.count; i++) {
        bool differs = !i || by_keys(&sorted.at[i - 1], &sorted.at[i], sorting);
        for (uint32_t run = 0; differs && run < sorting->runs_per_rank; run++)
            if (!array_push(&order->shape_of_run, error, sorted.at[i]))
                return false;
        sorting->first_run.at[sorted.at[i]] =
            (uint32_t)order->shape_of_run.count - sorting->runs_per_rank + 1;
    }
    return array_resize(&order->run_ends, order->shape_of_run.count, error);
}

/* Advances `next` for each object's run, and puts the object there unless `nodes` is NULL. */
HOT_INLINE void deal(const struct sorting *sorting, uint32_t *next, uint32_t *nodes)
{
    const struct heap *heap = sorting->database->heap;
    const struct strengths *strength = &sorting->database->snapshot->tree.strength;
    const uint32_t *first_run = sorting->first_run.at;
    bool by_strength = sorting->runs_per_rank > 1;
    for (uint32_t node = 0, count = heap->totals.object_count; node < count; node++) {
        uint32_t first = first_run[heap_shape_of(heap, node)];
        if (!first || strength_of(strength, node) == UNREACHABLE)
            continue;
        uint32_t place = next[first - 1 + (by_strength ? strength_of(strength, node) : 0)]++;
        if (nodes)
            nodes[place] = node;
    }
}

bool object_order_build(struct object_order *order, const struct database *database,
                        const char *keys, const bitset *shapes, struct error *error)
{
    SCOPED(sorting_free)
    struct sorting sorting = {database, keys,
                              .runs_per_rank = strchr(keys, KEY_REACHABILITY) ? STRENGTH_COUNT : 1};
    object_order_free(order);
    if (!assign_runs(&sorting, order, shapes, error))
        return false;
    if (!order->run_ends.count)
        return true;
    uint32_t *next = order->run_ends.at;
    deal(&sorting, next, NULL);
    uint32_t total = 0;
    for (size_t run = 0; run < order->run_ends.count; run++) {
        total += next[run];
        next[run] = total - next[run];
    }
    if (!array_resize(&order->nodes, total, error)) {
        object_order_free(order);
        return false;
    }
    deal(&sorting, next, order->nodes.at);
    return true;
}

void object_order_free(struct object_order *order)
{
    array_free(&order->nodes);
    array_free(&order->run_ends);
    array_free(&order->shape_of_run);
}

struct node_range object_order_find_class(const struct object_order *order, const struct heap *heap,
                                          const char *name)
{
    for (size_t low = 0, high = order->nodes.count ? order->run_ends.count : 0; low < high;) {
        size_t run = (low + high) / 2;
        int side =
            strcmp(name, heap_type_name(heap, heap->shapes.at[order->shape_of_run.at[run]].type));
        if (!side)
            return (struct node_range){order->nodes.at + (run ? order->run_ends.at[run - 1] : 0),
                                       order->nodes.at + order->run_ends.at[run]};
        if (side < 0)
            high = run;
        else
            low = run + 1;
    }
    return (struct node_range){0};
}
