#include "heap/mask.h"

struct masking {
    struct mask *mask;
    struct heap *heap;
    struct text text;
    struct error *error;
};

static void masking_free(struct masking *masking)
{
    text_free(&masking->text);
}

static enum name_use use_of(const struct field *field)
{
    if (field->kind == FIELD_VARIABLE)
        return NAME_OF_VARIABLE;
    return field->kind == FIELD_KEY || field->reported_kind == HF_REF_PROPERTY ? NAME_OF_KEY
                                                                               : NAME_OF_MEMBER;
}

struct masked_visit {
    const struct evidence *evidence;
    uint64_t edge_count;
    field_visitor *visit;
    void *context;
};

static bool visit_masked(void *context, const struct field *field)
{
    const struct masked_visit *visit = context;
    struct field masked = *field;
    if (field->kind == FIELD_ELEMENT) {
        bool may_be_key = field->reported_kind == HF_REF_PROPERTY ||
                          (!field->reported_kind && visit->evidence->rules->has_sparse_arrays);
        masked.index = may_be_key && field->index > visit->edge_count ? NONE : field->index;
    } else if (field->kind != FIELD_RUNTIME && field->name && field->name != UNNAMED_FIELD &&
               !is_from_source(visit->evidence, use_of(field), field->name)) {
        masked.name = HIDDEN_NAME;
        masked.index = NONE;
    }
    return visit->visit(visit->context, &masked);
}

static bool visit_fields(struct inspector *inspector, uint32_t node, field_visitor *visit,
                         void *context)
{
    const struct mask *mask = inspector->heap->mask;
    struct edge_range edges = graph_edges(&inspector->heap->graph, node);
    struct masked_visit masked = {mask->evidence, (uint64_t)(edges.end - edges.begin), visit,
                                  context};
    return mask->real.reader->visit_fields(inspector, node, visit_masked, &masked);
}

static const char *public_name(const struct heap *heap, const char *real, enum name_use use)
{
    uint32_t name = map_get(&heap->mask->public_names, (uintptr_t)real * NAME_USE_COUNT + use);
    return name == NONE ? "" : heap_name(heap, name);
}

static struct node_details details_of(const struct heap *heap, uint32_t node)
{
    const struct heap *real = &heap->mask->real;
    struct node_details details = real->reader->details_of(real, node);
    details.name = public_name(heap, details.name, NAME_OF_OBJECT);
    details.file = details.file ? public_name(heap, details.file, NAME_OF_FILE) : NULL;
    return details;
}

static bool add_name(struct masking *masking, enum name_use use, const char *real, uint32_t *name)
{
    text_clear(&masking->text);
    add_public_name(&masking->text, masking->mask->evidence, use, real);
    return text_check(&masking->text, masking->error) &&
           names_intern(&masking->heap->names, text_string(&masking->text), name, masking->error);
}

static bool mask_name(struct masking *masking, enum name_use use, uint32_t *name)
{
    const char *real = heap_name(&masking->mask->real, *name);
    return is_from_source(masking->mask->evidence, use, real) || add_name(masking, use, real, name);
}

static bool mask_detail(struct masking *masking, enum name_use use, const char *real)
{
    struct map *names = &masking->mask->public_names;
    uint64_t key = (uintptr_t)real * NAME_USE_COUNT + use;
    uint32_t name = 0;
    return !real || !*real || map_get(names, key) != NONE ||
           (add_name(masking, use, real, &name) && map_put(names, key, name, masking->error));
}

static bool mask_names(struct masking *masking)
{
    struct heap *heap = masking->heap;
    const struct heap *real = &masking->mask->real;
    bool masked = true;
    for (struct type *type = heap->types.at; type < array_end(&heap->types); type++)
        masked &= type->kind == TYPE_SYNTHETIC || mask_name(masking, NAME_OF_CLASS, &type->name);
    for (size_t i = 0; i < heap->threads.count; i++)
        masked &= mask_name(masking, NAME_OF_THREAD, &heap->threads.at[i].name);
    for (size_t i = 0; i < heap->roots.count; i++)
        masked &= mask_name(masking, NAME_OF_VARIABLE, &heap->roots.at[i].name);
    for (struct site *site = heap->sites.at; site < array_end(&heap->sites); site++)
        masked &= mask_name(masking, NAME_OF_CLASS, &site->class_name) &&
                  mask_name(masking, NAME_OF_OBJECT, &site->method) &&
                  mask_name(masking, NAME_OF_FILE, &site->file);
    for (uint32_t node = 0; real->reader->details_of && node < heap->totals.object_count; node++) {
        struct node_details details = real->reader->details_of(real, node);
        masked &= mask_detail(masking, NAME_OF_OBJECT, details.name) &&
                  mask_detail(masking, NAME_OF_FILE, details.file);
    }
    return masked;
}

#define COPY(table) array_append(&heap->table, real->table.at, real->table.count, error)

bool mask_put_on(struct mask *mask, struct heap *heap, const struct redaction_rules *rules,
                 const struct mask *like, struct error *error)
{
    const struct heap *real = &mask->real;
    bool is_alike = like && like->evidence->rules == rules && !like->evidence->is_copy;
    mask->evidence = is_alike ? like->evidence : &mask->own_evidence;
    mask->real = *heap;
    mask->reader = *heap->reader;
    mask->reader.visit_fields = rules->declares_members ? real->reader->visit_fields : visit_fields;
    mask->reader.details_of = real->reader->details_of ? details_of : NULL;
    heap->mask = mask;
    heap->reader = &mask->reader;
    heap->names = (struct names){0};
    heap->types.raw = heap->threads.raw = heap->roots.raw = heap->sites.raw = (struct array){0};
    SCOPED(masking_free) struct masking masking = {mask, heap, .error = error};
    /* Names keep their numbers, which the reader's own tables use. */
    return (is_alike || evidence_gather(&mask->own_evidence, rules, real, error)) &&
           COPY(names.chars) && COPY(types) && COPY(threads) && COPY(roots) && COPY(sites) &&
           mask_names(&masking);
}

void mask_take_off(struct mask *mask, struct heap *heap)
{
    if (heap->mask != mask)
        return;
    names_free(&heap->names);
    array_free(&heap->types);
    array_free(&heap->threads);
    array_free(&heap->roots);
    array_free(&heap->sites);
    evidence_free(&mask->own_evidence);
    map_free(&mask->public_names);
    *heap = mask->real;
    *mask = (struct mask){0};
}

void mask_thread_name(const struct heap *heap, struct text *name)
{
    if (heap->mask && !is_from_source(heap->mask->evidence, NAME_OF_THREAD, text_string(name)))
        text_clear(name);
}
