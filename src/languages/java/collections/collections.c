/* A Java collection's size, entries and commonest elements, by its row in the table. */
#include "languages/java/collections/walk.h"

/* A size that takes more steps than this to count is left unknown, so that no answer waits. */
#define MOST_STEPS_TO_COUNT (1 << 18)

/* Entries to look through for a sample, since some may be null. */
#define SAMPLED_ENTRIES (4 * COLLECTION_SAMPLE)

/* A walk passes a node once to count, and once to list, for each view that it goes through. */
static uint64_t steps_for(const struct heap *heap)
{
    return 4 * (uint64_t)heap->totals.object_count + 64;
}

bool java_list_entries(struct inspector *inspector, uint32_t node, struct entries *entries)
{
    struct inquiry inquiry = {inspector, steps_for(inspector->heap), false};
    struct walk walk = {.inquiry = &inquiry, .entries = entries};
    struct instance instance;
    if (inspector->heap->reader->lacks_fields || !open_instance(&walk, node, &instance) ||
        !instance.layout->walk)
        return false;
    entries->has_columns = instance.layout->kind == TABLE;
    walk_collection(&walk, node);
    entries->is_map = instance.layout->kind == MAP || entries->has_columns;
    /* Some parts serve as small maps, and a set's wrapper may lie around a map's entry set. */
    for (size_t i = 0; i < entries->list.count; i++)
        entries->is_map |= entries->list.at[i].key != NONE || entries->list.at[i].key_type;
    return !inquiry.unsure;
}

struct sample {
    uint32_t nodes[COLLECTION_SAMPLE];
    size_t count;
    uint64_t seen;
};

static void add_to_sample(struct sample *sample, uint32_t node)
{
    if (node < UNRECORDED && sample->count < COLLECTION_SAMPLE)
        sample->nodes[sample->count++] = node;
}

static bool sample_element(void *context, const struct field *field)
{
    struct sample *sample = context;
    if (field->kind == FIELD_ELEMENT) {
        sample->seen++;
        add_to_sample(sample, field->target);
    }
    return true;
}

/* A table that is apart from its map stands for the keys of its entries. */
static struct collection describe_array(struct interpreter *interpreter, uint32_t node)
{
    static const char *const ELEMENT[] = {KEY_NAMES " item element"};
    struct inspector *inspector = &interpreter->inspector;
    struct sample slots = {0};
    struct sample elements = {0};
    inspect_fields(inspector, node, sample_element, &slots);
    for (size_t i = 0; i < slots.count; i++) {
        struct field element = {.target = slots.nodes[i]};
        if (role_of_node(interpreter, element.target) == ROLE_PART)
            read_fields(inspector, slots.nodes[i], NONE, 1, ELEMENT, &element);
        add_to_sample(&elements, element.target);
    }
    return (struct collection){
        .size_known = true,
        .size = slots.seen,
        .element = commonest_in_sample(inspector->heap, elements.nodes, elements.count),
        .key = NO_EXAMPLE};
}

static void sample_entries(struct inspector *inspector, uint32_t node,
                           struct collection *collection)
{
    SCOPED(entries_free) struct entries entries = {.most = SAMPLED_ENTRIES};
    struct sample keys = {0};
    struct sample values = {0};
    if (!java_list_entries(inspector, node, &entries))
        return;
    for (size_t i = 0; i < entries.list.count; i++) {
        add_to_sample(&keys, entries.list.at[i].key);
        add_to_sample(&values, entries.list.at[i].value);
    }
    collection->element = commonest_in_sample(inspector->heap, values.nodes, values.count);
    if (collection->is_map)
        collection->key = commonest_in_sample(inspector->heap, keys.nodes, keys.count);
}

struct collection java_describe_collection(struct interpreter *interpreter, uint32_t node,
                                           bool sample)
{
    struct inspector *inspector = &interpreter->inspector;
    const struct heap *heap = inspector->heap;
    uint32_t type = heap_type_of(heap, node);
    struct layout_search search = {.type = type, .base = type};
    bool is_instance = heap->types.at[type].kind == TYPE_INSTANCE;
    struct collection collection = {
        .is_map = is_instance && next_layout(heap, &search) &&
                  (search.layout->kind == MAP || search.layout->kind == TABLE),
        .element = NO_EXAMPLE,
        .key = NO_EXAMPLE};
    if (heap->reader->lacks_fields) {
        java_count_collection(interpreter, node, &collection);
        return collection;
    }
    if (!is_instance)
        return describe_array(interpreter, node);
    struct inquiry inquiry = {inspector, MIN(steps_for(heap), MOST_STEPS_TO_COUNT), false};
    struct walk walk = {.inquiry = &inquiry, .entries = &(struct entries){0}};
    collection.size_known = size_of(&walk, node, &collection.size);
    collection.size = collection.size_known ? collection.size : 0;
    if (sample)
        sample_entries(inspector, node, &collection);
    return collection;
}
