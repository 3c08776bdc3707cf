#include "analysis/suspects/contents.h"

/* Looking up each object's strength is a cache miss, so it is done only if weakly held objects
 * could make up this fraction of the bytes. */
#define NOTABLE_FRACTION 10

/* Runs of one shape are common; with several counters each, an increment need not wait for the
 * one before. */
#define LANES 4

struct counting {
    const struct heap *heap;
    const struct tree *tree;
    uint32_t *counts;      /* by shape, then lane */
    uint64_t *weakly_held; /* or NULL */
};

static uint32_t next_member(const bitset *set, uint32_t from, uint32_t end)
{
    for (uint64_t at = from; at < end; at = (at | 31) + 1) {
        uint32_t ahead = set->at[at / 32].bits >> (at % 32);
        if (ahead)
            return (uint32_t)MIN(at + (uint32_t)__builtin_ctz(ahead), end);
    }
    return end;
}

static void count_range(const struct counting *counting, uint32_t begin, uint32_t end)
{
    const struct tree *tree = counting->tree;
    uint32_t *counts = counting->counts;
    const struct tree local = *tree; /* which the stores to `counts` cannot change */
    for (uint32_t position = begin; position < end; position++)
        counts[(size_t)tree_shape_at(&local, position) * LANES + position % LANES]++;
    for (uint32_t position = begin; counting->weakly_held && position < end; position++)
        if (tree->strength.at[tree->node.at[position]] != STRONG)
            *counting->weakly_held += counting->heap->shapes.at[tree_shape_at(tree, position)].size;
}

static int largest_first(const void *left, const void *right)
{
    const struct type_amount *a = left;
    const struct type_amount *b = right;
    return a->amount.bytes != b->amount.bytes ? COMPARE(b->amount.bytes, a->amount.bytes)
                                              : COMPARE(a->type, b->type);
}

bool find_contents(const struct heap *heap, const struct tree *tree, const u32_array *members,
                   uint64_t bytes, const bitset *excluded, struct contents *contents,
                   struct error *error)
{
    SCOPED_ARRAY u32_array counts = {0};
    if (!array_resize(&counts, heap->shapes.count * LANES, error) ||
        !array_resize(&contents->by_type, heap->types.count, error))
        return false;
    uint64_t all_weak = tree_reachable(tree).bytes - tree->by_strength[STRONG].bytes;
    struct counting counting = {heap, tree, counts.at,
                                all_weak >= bytes / NOTABLE_FRACTION ? &contents->weakly_held
                                                                     : NULL};
    for (size_t i = 0; i < members->count; i++) {
        uint32_t at = members->at[i];
        uint32_t end = tree_end(tree, at);
        for (uint32_t from = at + 1; at < end; from = at) {
            uint32_t stop = excluded ? next_member(excluded, from, end) : end;
            count_range(&counting, at, stop);
            at = stop < end ? tree_end(tree, stop) : end;
        }
    }

    for (size_t i = 0; i < counts.count; i++) {
        const struct shape *shape = &heap->shapes.at[i / LANES];
        struct type_amount *total = &contents->by_type.at[shape->type];
        total->type = shape->type;
        total->amount.count += shape_is_counted(shape) ? counts.at[i] : 0;
        total->amount.bytes += counts.at[i] * shape->size;
    }
    array_sort(&contents->by_type, largest_first);
    while (contents->by_type.count &&
           !contents->by_type.at[contents->by_type.count - 1].amount.bytes)
        contents->by_type.count--;
    return true;
}

void contents_free(struct contents *contents)
{
    array_free(&contents->by_type);
}
