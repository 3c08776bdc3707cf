/* Each node's class, named as DevTools names it. */
#include "base/text.h"
#include "formats/v8/interfaces.h"

#include <string.h>

#define DETACHED_PREFIX "Detached "

struct classifier {
    struct v8_reading *reading;
    struct interfaces interfaces;
    struct map type_by_name;      /* the heap's name of the class */
    struct map type_by_node_name; /* with the detachedness */
    u32_array type_by_node_type;  /* plus one */
};

static void classifier_free(struct classifier *classifier)
{
    interfaces_free(&classifier->interfaces);
    map_free(&classifier->type_by_name);
    map_free(&classifier->type_by_node_name);
    array_free(&classifier->type_by_node_type);
}

/* The browser marks some DOM nodes, and the rest take the state of those that lead to them. */
static bool spread_state(struct v8_reading *reading, enum detachedness state, struct error *error)
{
    const struct graph *graph = &reading->heap->graph;
    uint8_t *states = reading->detachedness.at;
    const uint8_t *end = states + reading->nodes.rows;
    SCOPED_ARRAY u32_array stack = {0};
    for (const uint8_t *at = states; (at = memchr(at, (int)state, (size_t)(end - at))); at++) {
        uint32_t node = (uint32_t)(at - states);
        if (node_kind(reading, node) == NODE_NATIVE && !array_push(&stack, error, node))
            return false;
    }
    while (stack.count) {
        uint32_t node = stack.at[--stack.count];
        FOR_EACH_EDGE (edge, graph, node) {
            uint32_t child = graph->targets.at[edge];
            enum edge_kind kind = edge_kind(reading, edge);
            if (states[child] != LINK_UNKNOWN || node_kind(reading, child) != NODE_NATIVE ||
                kind == EDGE_HIDDEN || kind == EDGE_INVISIBLE || kind == EDGE_WEAK)
                continue;
            states[child] = (uint8_t)state;
            if (!array_push(&stack, error, child))
                return false;
        }
    }
    return true;
}

bool v8_spread_detachedness(struct v8_reading *reading, struct error *error)
{
    return spread_state(reading, LINK_ATTACHED, error) &&
           spread_state(reading, LINK_DETACHED, error);
}

static bool find_type(struct classifier *classifier, uint32_t name, uint32_t *type,
                      struct error *error)
{
    struct heap *heap = classifier->reading->heap;
    *type = map_get(&classifier->type_by_name, name);
    if (*type != NONE)
        return true;
    *type = (uint32_t)heap->types.count;
    struct type added = {.name = name, .super = NONE, .node = NONE, .loader = NONE};
    return map_put(&classifier->type_by_name, name, *type, error) &&
           array_push(&heap->types, error, added);
}

/* An element such as `<div class="x">` is of the class `<div>`. */
static bool name_class(struct heap *heap, const char *own, bool detached, uint32_t *name,
                       struct error *error)
{
    const char *tag = own + (starts_with(own, DETACHED_PREFIX) ? strlen(DETACHED_PREFIX) : 0);
    const char *end = *tag == '<' ? strchrnul(tag, ' ') : own + strlen(own);
    return heap_printf_name(heap, name, error, "%s%.*s%s", detached ? DETACHED_PREFIX : "",
                            (int)(end - own), own, *end ? ">" : "");
}

static bool classify(struct classifier *classifier, uint32_t node, uint32_t *type,
                     struct error *error)
{
    const struct v8_reading *reading = classifier->reading;
    enum node_kind kind = node_kind(reading, node);
    uint32_t own = reading->state->node_names.at[node];
    /* With no name, as in a file that lost its strings, the type is all there is to go by. */
    if ((kind != NODE_OBJECT && kind != NODE_NATIVE) || !own) {
        uint32_t node_type = reading->types.at[node];
        *type = classifier->type_by_node_type.at[node_type] - 1;
        if (*type == NONE &&
            !find_type(classifier, reading->node_types.at[node_type].class_name, type, error))
            return false;
        classifier->type_by_node_type.at[node_type] = *type + 1;
        return true;
    }
    bool detached = kind == NODE_NATIVE && reading->detachedness.at[node] == LINK_DETACHED;
    uint32_t name = 0;
    *type = map_get(&classifier->type_by_node_name, pair_key(detached, own));
    return *type != NONE ||
           (name_class(reading->heap, reading->state->text.at + own, detached, &name, error) &&
            find_type(classifier, name, type, error) &&
            map_put(&classifier->type_by_node_name, pair_key(detached, own), *type, error));
}

bool v8_find_classes(struct v8_reading *reading, struct error *error)
{
    SCOPED(classifier_free)
    struct classifier classifier = {.reading = reading, .interfaces.reading = reading};
    struct interfaces *interfaces = &classifier.interfaces;
    if (!array_resize(&classifier.type_by_node_type, reading->node_types.count, error))
        return false;
    uint32_t *types = reading->types.at;
    /* A plain object's entry holds its list of properties until the lists have names. */
    for (uint32_t node = 0; node < reading->nodes.rows; node++)
        if (node_is(reading, node, NODE_OBJECT, NAME_OBJECT)
                ? !interfaces_add_object(interfaces, node, &types[node], error)
                : !classify(&classifier, node, &types[node], error))
            return false;
    if (!interfaces_name_lists(interfaces, error))
        return false;
    for (uint32_t node = 0; node < reading->nodes.rows; node++) {
        if (!node_is(reading, node, NODE_OBJECT, NAME_OBJECT))
            continue;
        uint32_t name = interfaces->lists.at[types[node]].name;
        if (name ? !find_type(&classifier, name, &types[node], error)
                 : !classify(&classifier, node, &types[node], error))
            return false;
    }
    return true;
}
