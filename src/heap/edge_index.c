#include "heap/edge_index.h"

#include "base/radix_sort.h"
#include "heap/elements.h"

#define FEWEST_EDGES 256
#define READS_BEFORE_INDEXING 64

struct edge_index {
    uint32_t reads;
    u64_array by_target; /* pair_key(target, an element's index or a place in `fields`) */
    ARRAY(struct field) fields;
    struct array_info array; /* if it has no `fields` */
};

static bool add_field(void *context, const struct field *field)
{
    struct edge_index *index = context;
    struct error ignored;
    return field->target == NONE ||
           (array_push(&index->fields, &ignored, *field) &&
            array_push(&index->by_target, &ignored,
                       pair_key(field->target, (uint32_t)index->fields.count - 1)));
}

/* A failure leaves it short of some, and fails the command in the end. */
static void build(struct inspector *inspector, uint32_t node, struct edge_index *index)
{
    struct error ignored;
    struct field element;
    if (!inspect_array(inspector, node, &index->array) || index->array.offset == NO_CONTENTS)
        inspect_fields(inspector, node, add_field, index);
    else
        for (uint32_t i = 0; inspect_element(inspector, &index->array, i, &element); i++)
            if (element.target != NONE &&
                !array_push(&index->by_target, &ignored, pair_key(element.target, i)))
                break;
    array_sort(&index->by_target, compare_u64);
}

static struct edge_index *index_of(struct inspector *inspector, uint32_t node)
{
    const struct graph *graph = &inspector->heap->graph;
    struct error ignored;
    if (node >= graph_node_count(graph) ||
        graph_first_edge(graph, (size_t)node + 1) - graph_first_edge(graph, node) < FEWEST_EDGES)
        return NULL;
    uint32_t place = map_get(&inspector->edge_index_by_node, node);
    if (place == NONE) {
        place = (uint32_t)inspector->edge_indexes.count;
        if (!array_push(&inspector->edge_indexes, &ignored, (struct edge_index){0}) ||
            !map_put(&inspector->edge_index_by_node, node, place, &ignored))
            return NULL;
    }
    struct edge_index *index = &inspector->edge_indexes.at[place];
    if (index->reads <= READS_BEFORE_INDEXING && index->reads++ == READS_BEFORE_INDEXING)
        build(inspector, node, index);
    return index;
}

bool edge_index_find(struct inspector *inspector, uint32_t from, uint32_t to, struct field *field)
{
    const struct edge_index *index = index_of(inspector, from);
    if (!index)
        return false;
    const u64_array *pairs = &index->by_target;
    const struct field *best = NULL;
    for (size_t i = first_with_high_half(pairs, 0, pairs->count, to);
         i < pairs->count && pairs->at[i] >> 32 == to && !(best && best->strength == STRONG); i++) {
        if (!index->fields.count)
            return inspect_element(inspector, &index->array, (uint32_t)pairs->at[i], field);
        const struct field *next = &index->fields.at[(uint32_t)pairs->at[i]];
        best = best && best->strength >= next->strength ? best : next;
    }
    if (best)
        *field = *best;
    return best;
}

void edge_indexes_forget(struct inspector *inspector)
{
    for (size_t i = 0; i < inspector->edge_indexes.count; i++) {
        array_free(&inspector->edge_indexes.at[i].by_target);
        array_free(&inspector->edge_indexes.at[i].fields);
    }
    array_free(&inspector->edge_indexes);
    map_free(&inspector->edge_index_by_node);
}
