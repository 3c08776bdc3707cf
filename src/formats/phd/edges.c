/* References become edges. An object's come in the order of its record, then its class. */
#include "formats/phd/reading.h"

#define BATCH 256

struct edge_reader {
    struct phd_reading *reading;
    size_t next_definition;
    size_t next_frame;
};

static bool add_edge(struct heap *heap, uint32_t target, struct error *error)
{
    return target == NONE || array_push(&heap->graph.targets, error, target);
}

/* The referent is the first field of a java.lang.ref.Reference and its queue the second, but nulls
 * are not written, so the first reference of a cleared one is something else. Where the two cases
 * cannot be told apart, the reference stays strong. */
static bool starts_with_referent(const struct phd_reading *reading, uint32_t node,
                                 const uint32_t *targets, size_t count)
{
    if (targets[0] == NONE || phd_has_trait(reading, targets[0], TRAIT_QUEUE))
        return false;
    if (phd_has_trait(reading, node, TRAIT_THREAD_LOCAL_ENTRY))
        return phd_has_trait(reading, targets[0], TRAIT_THREAD_LOCAL);
    return phd_has_trait(reading, node, TRAIT_PLAIN_REFERENCE) ||
           (count > 1 && phd_has_trait(reading, targets[1], TRAIT_QUEUE));
}

static bool add_references(struct phd_reading *reading, uint32_t node, struct phd_record *record,
                           struct error *error)
{
    struct heap *heap = reading->heap;
    struct phd_state *state = reading->state;
    enum strength strength = record->kind == PHD_INSTANCE
                                 ? state->classes.at[heap_type_of(heap, node)].referent_strength
                                 : STRONG;
    for (;; strength = STRONG) {
        uint64_t addresses[BATCH];
        uint32_t targets[BATCH];
        size_t count = 0;
        while (count < BATCH && phd_next_reference(&reading->decoder, record, &addresses[count]))
            count++;
        if (!count)
            return true;
        heap->totals.dangling_references += id_map_get_all(&state->ids, addresses, count, targets);
        if (strength != STRONG && starts_with_referent(reading, node, targets, count)) {
            bitset_add(&state->has_referent, node);
            if (!array_push(&heap->weak_edges, error,
                            (struct weak_edge){node, targets[0], strength}))
                return false;
            targets[0] = NONE;
        }
        for (size_t i = 0; i < count; i++)
            if (!add_edge(heap, targets[i], error))
                return false;
    }
}

static bool add_class_links(struct heap *heap, uint32_t node, enum phd_kind kind,
                            struct error *error)
{
    if (kind == PHD_PRIMITIVE_ARRAY)
        return true;
    if (kind != PHD_CLASS)
        return add_edge(heap, heap->types.at[heap_type_of(heap, node)].node, error);
    uint32_t own = heap_type_of_class_object(heap, node);
    if (own == NONE)
        return true;
    const struct type *type = &heap->types.at[own];
    return (type->super == NONE || add_edge(heap, heap->types.at[type->super].node, error)) &&
           add_edge(heap, type->loader, error);
}

/* A loader's classes and a thread's frames, both of which are sorted by their holder's node. */
static bool add_held(struct edge_reader *reader, uint32_t node, struct error *error)
{
    struct heap *heap = reader->reading->heap;
    const u64_array *definitions = &reader->reading->state->definitions;
    while (reader->next_definition < definitions->count &&
           definitions->at[reader->next_definition] >> 32 == node)
        if (!add_edge(heap, (uint32_t)definitions->at[reader->next_definition++], error))
            return false;
    while (reader->next_frame < heap->frames.count &&
           heap->threads.at[heap->frames.at[reader->next_frame].thread].node == node)
        if (!add_edge(heap, heap->totals.object_count + (uint32_t)reader->next_frame++, error))
            return false;
    return true;
}

bool phd_read_edges(struct phd_reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    struct edge_reader reader = {.reading = reading};
    if (!graph_begin(&heap->graph, error) ||
        !bitset_init(&reading->state->has_referent, heap->totals.object_count, error))
        return false;
    phd_rewind(reading, "reading references");
    for (uint32_t node = 0; node < heap->totals.object_count; node++) {
        struct phd_record record;
        phd_show_progress(reading, node, node);
        if (!phd_begin_record(&reading->decoder, &record) ||
            !add_references(reading, node, &record, error) ||
            !phd_end_record(&reading->decoder, &record) ||
            !add_class_links(heap, node, record.kind, error) || !add_held(&reader, node, error) ||
            !graph_end_node(&heap->graph, error))
            return false;
    }
    return true;
}
