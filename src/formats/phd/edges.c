/* References become edges. An object's come in the order of its record, then its class. */
#include "formats/phd/reading.h"

#define BATCH 256

static bool add_edge(struct phd_reading *reading, uint32_t target, struct error *error)
{
    return builder_add_edge(&reading->builder, target, STRONG, error);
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
            if (!builder_add_edge(&reading->builder, targets[0], strength, error))
                return false;
            targets[0] = NONE;
        }
        for (size_t i = 0; i < count; i++)
            if (!add_edge(reading, targets[i], error))
                return false;
    }
}

static bool add_class_links(struct phd_reading *reading, uint32_t node, enum phd_kind kind,
                            struct error *error)
{
    const struct heap *heap = reading->heap;
    if (kind == PHD_PRIMITIVE_ARRAY)
        return true;
    if (kind != PHD_CLASS)
        return add_edge(reading, heap->types.at[heap_type_of(heap, node)].node, error);
    uint32_t own = heap_type_of_class_object(heap, node);
    if (own == NONE)
        return true;
    const struct type *type = &heap->types.at[own];
    return (type->super == NONE || add_edge(reading, heap->types.at[type->super].node, error)) &&
           add_edge(reading, type->loader, error);
}

/* A loader's classes, which are sorted by their loader's node. */
static bool add_definitions(struct phd_reading *reading, uint32_t node, size_t *next,
                            struct error *error)
{
    const u64_array *definitions = &reading->state->definitions;
    while (*next < definitions->count && definitions->at[*next] >> 32 == node)
        if (!add_edge(reading, (uint32_t)definitions->at[(*next)++], error))
            return false;
    return true;
}

bool phd_read_edges(struct phd_reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    size_t next_definition = 0;
    if (!bitset_init(&reading->state->has_referent, heap->totals.object_count, error))
        return false;
    phd_rewind(reading, "reading references");
    for (uint32_t node = 0; node < heap->totals.object_count; node++) {
        struct phd_record record;
        phd_show_progress(reading, node, node);
        if (!builder_begin_edges(&reading->builder, error) ||
            !phd_begin_record(&reading->decoder, &record) ||
            !add_references(reading, node, &record, error) ||
            !phd_end_record(&reading->decoder, &record) ||
            !add_class_links(reading, node, record.kind, error) ||
            !add_definitions(reading, node, &next_definition, error))
            return false;
    }
    return builder_end_edges(&reading->builder, error);
}
