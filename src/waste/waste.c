#include "waste/audit.h"

#include "heap/redaction.h"

#include <stdlib.h>

static void audit_free(struct audit *audit)
{
    for (size_t i = 0; i < audit->auditors.count; i++) {
        interpreter_free(&audit->auditors.at[i].interpreter);
        text_free(&audit->auditors.at[i].text);
    }
    array_free(&audit->auditors);
    array_free(&audit->classes);
    array_free(&audit->traits);
    array_free(&audit->parent);
    array_free(&audit->referrers);
    array_free(&audit->settled);
    array_free(&audit->wide_strings);
    array_free(&audit->candidates);
    array_free(&audit->slices);
    array_free(&audit->slacks);
    for (size_t kind = 0; kind < WASTE_KIND_COUNT; kind++)
        array_free(&audit->found[kind]);
}

struct marking {
    const struct audit *audit;
    const uint8_t *by_shape;
};

static void mark_traits(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    const struct marking job = *(const struct marking *)context;
    const struct strengths *strength = &job.audit->tree->strength;
    uint8_t *traits = job.audit->traits.at;
    uint64_t shapes[PACKED_RUN];
    for (size_t first = begin; first < end; first += PACKED_RUN) {
        size_t count = MIN(PACKED_RUN, end - first);
        packed_read(&job.audit->heap->packed_shape_of, first, count, shapes);
        for (size_t i = 0; i < count; i++)
            traits[first + i] = strength_of(strength, first + i) == UNREACHABLE
                                    ? TRAIT_NONE
                                    : job.by_shape[shapes[i]];
    }
}

static bool prepare(struct audit *audit, struct error *error)
{
    const struct heap *heap = audit->heap;
    struct interpreter *interpreter = audit->interpreter;
    SCOPED_ARRAY u8_array by_shape = {0};
    if (!array_resize(&audit->auditors, audit->work->threads, error) ||
        !array_resize(&audit->classes, heap->types.count, error) ||
        !array_resize(&by_shape, heap->shapes.count, error) ||
        !array_resize(&audit->traits, graph_node_count(&heap->graph), error) ||
        !bitset_init(&audit->settled, graph_node_count(&heap->graph), error))
        return false;
    for (size_t i = 0; i < audit->auditors.count; i++) {
        struct interpreter *own = &audit->auditors.at[i].interpreter;
        own->language = interpreter->language;
        inspector_init(&own->inspector, heap);
        array_borrow(&own->roles.raw, interpreter->roles.at, interpreter->roles.count);
    }
    for (uint32_t type = 0; type < heap->types.count; type++)
        audit->classes.at[type] = audit->rules->classify(interpreter, type);
    for (size_t i = 0; i < heap->shapes.count; i++)
        if (heap->shapes.at[i].count)
            by_shape.at[i] = (uint8_t)audit->classes.at[heap->shapes.at[i].type].trait;
    parallel_slices(audit->work->threads, heap->totals.object_count, mark_traits,
                    &(struct marking){audit, by_shape.at});
    audit->blank = interpreter->language->redaction->was_applied(&interpreter->inspector);
    if (audit->rules->exempt)
        audit->rules->exempt(interpreter, &audit->settled);
    return inspector_check(&interpreter->inspector, error);
}

/* Each reference to a box would have to hold the value instead. */
static bool find_boxes(struct audit *audit, struct error *error)
{
    FOR_EACH_WITH_TRAIT (node, audit, TRAIT_BOX) {
        if (bitset_has(&audit->settled, node))
            continue;
        uint64_t referrers = audit->referrers.at[node];
        uint64_t size = heap_shallow_size(audit->heap, node);
        uint64_t cost = referrers * audit_class(audit, node)->growth;
        if (size > cost && referrers && referrers < MANY_REFERRERS &&
            !array_push(&audit->found[WASTE_BOXES], error,
                        (struct finding){node, NONE, size - cost}))
            return false;
    }
    return true;
}

/* Where several slices share a string, they may well use all of it between them. */
static bool find_slices(struct audit *audit, struct error *error)
{
    struct inspector *inspector = &audit->interpreter->inspector;
    FOR_EACH_WITH_TRAIT (node, audit, TRAIT_SLICE) {
        uint32_t whole = audit->rules->whole_of ? audit->rules->whole_of(inspector, node) : NONE;
        if (whole != NONE && audit->referrers.at[whole] == 1 &&
            !array_push(&audit->found[WASTE_SLICES], error,
                        (struct finding){node, NONE, heap_shallow_size(audit->heap, whole)}))
            return false;
    }
    return true;
}

static const char *why_hidden(const struct audit *audit, enum waste_kind kind)
{
    const char *reason = audit->rules->why_hidden(audit->heap, kind);
    if (!reason && audit->blank && (kind == WASTE_STRINGS || kind == WASTE_ARRAYS))
        return "the contents were removed, as in a redacted dump";
    if (!reason && audit->blank && audit->contradictory &&
        (kind == WASTE_EMPTY || kind == WASTE_SPARSE))
        return "the sizes of collections are zero, as in a redacted dump";
    return reason;
}

static void add_up_kinds(struct audit *audit)
{
    for (enum waste_kind kind = 0; kind < WASTE_KIND_COUNT; kind++) {
        struct waste_total *total = &audit->waste->totals[kind];
        total->applies = kind != WASTE_SLICES || audit->rules->whole_of;
        total->hidden = why_hidden(audit, kind);
        total->limit = audit->rules->limits[kind];
        if (total->hidden)
            array_free(&audit->found[kind]);
        total->saving.count = audit->found[kind].count;
        for (size_t i = 0; i < audit->found[kind].count; i++)
            total->saving.bytes += audit->found[kind].at[i].saving;
    }
}

static int by_saving(const void *left, const void *right)
{
    const struct waste_row *a = left;
    const struct waste_row *b = right;
    if (a->saving.bytes != b->saving.bytes)
        return COMPARE(b->saving.bytes, a->saving.bytes);
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->example, b->example);
}

bool find_waste(struct interpreter *interpreter, const struct tree *tree, struct work *work,
                struct waste *waste, struct error *error)
{
    SCOPED(audit_free)
    struct audit audit = {.heap = interpreter->inspector.heap,
                          .tree = tree,
                          .interpreter = interpreter,
                          .rules = interpreter->language->waste,
                          .work = work,
                          .waste = waste};
    if (!prepare(&audit, error) || !survey_heap(&audit, error) ||
        !find_wasteful_collections(&audit, error) || !find_duplicates(&audit, error) ||
        !find_boxes(&audit, error) || !find_slices(&audit, error))
        return false;
    array_free(&audit.referrers);
    add_up_kinds(&audit);
    if (!assign_blame(&audit, error))
        return false;
    array_sort(&waste->rows, by_saving);
    return true;
}

void waste_free(struct waste *waste)
{
    array_free(&waste->rows);
    array_free(&waste->values);
    places_free(&waste->places);
}

static int by_value_saving(const void *left, const void *right, void *context)
{
    const struct duplicated_value *values = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return values[a].saving != values[b].saving ? COMPARE(values[b].saving, values[a].saving)
                                                : COMPARE(a, b);
}

static void keep_best(const struct waste *waste, uint64_t most, u32_array *ranked)
{
    array_sort_with(ranked, by_value_saving, waste->values.at);
    ranked->count = MIN(ranked->count, most);
}

bool rank_values(const struct waste *waste, uint64_t most, u32_array *ranked, struct error *error)
{
    uint64_t to_beat = 0;
    for (uint32_t i = 0; i < waste->values.count; i++) {
        if (waste->values.at[i].saving > to_beat && !array_push(ranked, error, i))
            return false;
        if (ranked->count / 2 > most) {
            keep_best(waste, most, ranked);
            to_beat = waste->values.at[ranked->at[most - 1]].saving;
        }
    }
    keep_best(waste, most, ranked);
    return true;
}
