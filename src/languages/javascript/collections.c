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

struct reaction {
    const struct heap *heap;
    uint32_t next;
    uint32_t handler;
};

static bool is_reaction(const struct heap *heap, uint32_t node)
{
    return node != NONE &&
           strcmp(inspect_details(heap, node).name, "system / PromiseReaction") == 0;
}

static bool read_reaction(void *context, const struct field *field)
{
    struct reaction *reaction = context;
    if (is_reaction(reaction->heap, field->target))
        reaction->next = field->target;
    else if (js_is_a(reaction->heap, field->target, "Function"))
        reaction->handler = field->target;
    return true;
}

/* A pending promise is a list of the functions that wait for it. */
static struct collection describe_promise(struct inspector *inspector, uint32_t node)
{
    const struct heap *heap = inspector->heap;
    struct collection collection = {.element = NO_EXAMPLE, .key = NO_EXAMPLE};
    node = js_internal(inspector, node, "reactions_or_result");
    for (; is_reaction(heap, node) && collection.size < heap->totals.object_count;
         collection.size++) {
        struct reaction reaction = {heap, NONE, collection.element.node};
        inspect_fields(inspector, node, read_reaction, &reaction);
        collection.element = (struct example){reaction.handler, true};
        node = reaction.next;
    }
    collection.size_known = collection.size > 0;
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
