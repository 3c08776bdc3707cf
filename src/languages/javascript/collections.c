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
    if (field->kind != FIELD_ELEMENT && !weak_map_value)
        return true;
    struct lane *lane = &slots->lanes[field->index % slots->stride];
    if (lane->count < COLLECTION_SAMPLE)
        lane->sample[lane->count] = field->target;
    lane->count++;
    return true;
}

struct collection js_describe_collection(struct interpreter *interpreter, uint32_t node,
                                         bool sample)
{
    (void)sample;
    struct inspector *inspector = &interpreter->inspector;
    const struct heap *heap = inspector->heap;
    const char *class_name = heap_class_name(heap, node);
    bool is_map = ends_with(class_name, "Map");
    uint32_t table = js_internal(inspector, node, "table");
    struct slots slots = {.stride = is_map && strcmp(class_name, "WeakMap") != 0 ? MAP_SLOTS : 1};
    inspect_fields(inspector, table == NONE ? node : table, count_slot, &slots);

    /* The entries start at no fixed slot, but the values are the lane before the empty one. If two
     * are empty, the third may as well be the keys. */
    struct collection collection = {.is_map = is_map, .size_known = true, .example = NONE};
    for (unsigned i = 0; i < slots.stride; i++) {
        const struct lane *lane = &slots.lanes[i];
        collection.size = MAX(collection.size, lane->count);
        if (slots.stride == 1 || (!slots.lanes[(i + 1) % MAP_SLOTS].count &&
                                  slots.lanes[(i + 2) % MAP_SLOTS].count && lane->count))
            collection.example =
                commonest_in_sample(heap, lane->sample, MIN(lane->count, COLLECTION_SAMPLE));
    }
    return collection;
}
