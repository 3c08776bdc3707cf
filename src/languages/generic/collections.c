#include "languages/generic/generic.h"

struct sample {
    uint32_t nodes[COLLECTION_SAMPLE];
    size_t count;
};

struct entry_sampler {
    struct sample values;
    struct sample keys;
    uint64_t entries;
    bool must_count;
};

static bool note_entry(void *context, const struct field *field)
{
    struct entry_sampler *sampler = context;
    bool is_key = field->reported_kind == HF_REF_KEY;
    bool is_value = field->kind == FIELD_ELEMENT || field->kind == FIELD_KEY;
    struct sample *sample = is_key ? &sampler->keys : &sampler->values;
    if ((is_key || is_value) && field->target != NONE && sample->count < COLLECTION_SAMPLE)
        sample->nodes[sample->count++] = field->target;
    sampler->entries += is_value;
    return sampler->must_count || sampler->values.count < COLLECTION_SAMPLE;
}

int64_t generic_length(struct inspector *inspector, uint32_t node)
{
    int64_t length = -1;
    if (!inspector->failed && heap_is_object(inspector->heap, node))
        inspector->failed = !inspector->heap->reader->length_of(inspector, node, &length);
    return inspector->failed ? -1 : length;
}

struct collection generic_sample_entries(struct inspector *inspector, uint32_t node, int64_t length,
                                         bool is_map, bool sample)
{
    const struct heap *heap = inspector->heap;
    struct entry_sampler sampler = {.must_count = length < 0};
    if (sample || sampler.must_count)
        inspect_fields(inspector, node, note_entry, &sampler);
    struct example values = commonest_in_sample(heap, sampler.values.nodes, sampler.values.count);
    struct example keys = commonest_in_sample(heap, sampler.keys.nodes, sampler.keys.count);

    /* A map whose values are no objects serves as a set of its keys. */
    bool is_set = values.node == NONE && keys.node != NONE;
    return (struct collection){.is_map = is_map && !is_set,
                               .size_known = length >= 0 || sampler.entries,
                               .size = length >= 0 ? (uint64_t)length : sampler.entries,
                               .element = is_set ? keys : values,
                               .key = is_set ? NO_EXAMPLE : keys};
}

struct collection generic_describe_collection(struct interpreter *interpreter, uint32_t node,
                                              bool sample)
{
    struct inspector *inspector = &interpreter->inspector;
    return generic_sample_entries(inspector, node, generic_length(inspector, node),
                                  generic_role(inspector->heap, node) == HF_ROLE_MAP, sample);
}
