/* A snapshot has no lengths, and no edges to small integers, so a collection's size is the number
 * of its entries that refer to an object. */
#include "languages/javascript/javascript.h"

#include <string.h>

/* A Map's table gives each entry three slots: key, value, and a link that is a small integer. */
#define MAP_SLOTS 3

struct slots {
    unsigned stride;
    struct lane {
        uint64_t count;
        uint32_t sample[COLLECTION_SAMPLE];
    } lanes[MAP_SLOTS];
};

static bool count_slot(void *context, const struct field *field)
{
    struct slots *slots = context;
    bool weak_map_value = field->kind == FIELD_RUNTIME && strcmp(field->name, "WeakMap value") == 0;
    if (field->kind != FIELD_ELEMENT && !weak_map_value && field->kind != FIELD_KEY)
        return true;
    struct lane *lane = &slots->lanes[field->index % slots->stride];
    if (lane->count < COLLECTION_SAMPLE)
        lane->sample[lane->count] = field->target;
    lane->count++;
    return true;
}

static struct example commonest_in_lane(const struct heap *heap, const struct lane *lane)
{
    return commonest_in_sample(heap, lane->sample, MIN(lane->count, COLLECTION_SAMPLE));
}

static bool is_reaction(const struct heap *heap, uint32_t node)
{
    return strcmp(js_name_of(heap, node), "system / PromiseReaction") == 0;
}

static uint32_t next_reaction(const struct heap *heap, uint32_t reaction)
{
    struct edge_range edges = graph_edges(&heap->graph, reaction);
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
        if (heap_type_of(heap, *edge) == heap_type_of(heap, reaction) && is_reaction(heap, *edge))
            return *edge;
    return NONE;
}

/* A pending promise is a list of the functions that wait for it, the newest first. */
static struct collection describe_promise(struct inspector *inspector, uint32_t node)
{
    const struct heap *heap = inspector->heap;
    struct collection collection = {.element = NO_EXAMPLE, .key = NO_EXAMPLE};
    uint32_t first = js_internal(inspector, node, "reactions_or_result");
    if (!is_reaction(heap, first))
        return collection;
    for (node = first; node != NONE && collection.size < heap->totals.object_count;
         collection.size++)
        node = next_reaction(heap, node);
    struct edge_range edges = graph_edges(&heap->graph, first);
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
        if (js_is_a(heap, *edge, "Function"))
            collection.element = (struct example){*edge, true};
    collection.size_known = true;
    return collection;
}

struct collection js_describe_collection(struct interpreter *interpreter, uint32_t node,
                                         bool sample)
{
    (void)sample;
    struct inspector *inspector = &interpreter->inspector;
    const struct heap *heap = inspector->heap;
    const char *class_name = heap_class_name(heap, node);
    if (strcmp(class_name, "Promise") == 0)
        return describe_promise(inspector, node);
    bool is_map = ends_with(class_name, "Map");
    struct js_store store = js_find_store(inspector, node);
    bool has_lanes = is_map && store.node != node &&
                     (store.from_first_entry || strcmp(class_name, "WeakMap") != 0);
    struct slots slots = {.stride = has_lanes ? MAP_SLOTS : 1};
    inspect_fields(inspector, store.node, count_slot, &slots);

    /* The entries start at no fixed slot, but the values are the lane before the empty one. If two
     * are empty, the third may be keys or values, and the map is spoken of as a list of those. */
    struct collection collection = {.element = NO_EXAMPLE, .key = NO_EXAMPLE};
    for (unsigned i = 0; i < slots.stride; i++) {
        const struct lane *lane = &slots.lanes[i];
        const struct lane *before = &slots.lanes[(i + 2) % MAP_SLOTS];
        collection.size = MAX(collection.size, lane->count);
        if (!lane->count || slots.lanes[(i + 1) % MAP_SLOTS].count)
            continue;
        collection.element = commonest_in_lane(heap, lane);
        collection.key = commonest_in_lane(heap, before);
        collection.is_map = is_map && (before->count || slots.stride == 1);
    }
    collection.size_known = collection.size > 0;
    return collection;
}
