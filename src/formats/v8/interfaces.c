#include "formats/v8/interfaces.h"

#include "base/text.h"

#include <string.h>

/* DevTools' own figures. */
#define LONGEST_INTERFACE_NAME 120
#define FEWEST_OBJECTS 2
#define RAREST 1000 /* one object in this many */

struct interface {
    uint32_t name; /* in the naming's names */
    uint32_t count;
    uint32_t order;
    uint32_t first_property;
    uint32_t property_count;
};

struct naming {
    struct names names;
    struct map interface_by_name;
    ARRAY(struct interface) interfaces;
    /* A name may repeat, so a property is pair_key(name, how many came before with that name). */
    u64_array properties;
    struct map last_list_with; /* by property */
};

static void naming_free(struct naming *naming)
{
    array_free(&naming->names.chars);
    map_free(&naming->names.by_hash);
    map_free(&naming->interface_by_name);
    array_free(&naming->interfaces);
    array_free(&naming->properties);
    map_free(&naming->last_list_with);
}

static bool is_own_property(const struct v8_reading *reading, uint64_t edge)
{
    return edge_kind(reading, edge) == EDGE_PROPERTY &&
           reading->state->edge_names.at[edge] != reading->known[NAME_PROTO];
}

bool interfaces_add_object(struct interfaces *interfaces, uint32_t node, uint32_t *list,
                           struct error *error)
{
    const struct v8_reading *reading = interfaces->reading;
    uint64_t hash = 1;
    FOR_EACH_EDGE (edge, &reading->heap->graph, node)
        if (is_own_property(reading, edge))
            hash = hash_number(hash_number(hash) + reading->state->edge_names.at[edge]);
    *list = map_get(&interfaces->list_by_hash, hash);
    if (*list == NONE) {
        *list = (uint32_t)interfaces->lists.count;
        if (!map_put(&interfaces->list_by_hash, hash, *list, error) ||
            !array_push(&interfaces->lists, error, (struct property_list){.example = node}))
            return false;
    }
    interfaces->lists.at[*list].count++;
    interfaces->object_count++;
    return true;
}

static void add_property_name(struct text *text, const char *name)
{
    bool quoted = strpbrk(name, ",'\"{}");
    text_add(text, quoted ? "\"" : "");
    for (; *name; name++) {
        text_add(text, quoted && (*name == '"' || *name == '\\') ? "\\" : "");
        text_add_bytes(text, name, 1);
    }
    text_add(text, quoted ? "\"" : "");
}

static bool propose(struct naming *naming, const struct v8_reading *reading,
                    const struct property_list *list, struct error *error)
{
    struct interface interface = {.order = (uint32_t)naming->interfaces.count,
                                  .first_property = (uint32_t)naming->properties.count};
    SCOPED_TEXT struct text name = {0};
    text_add(&name, "{");
    FOR_EACH_EDGE (edge, &reading->heap->graph, list->example) {
        if (!is_own_property(reading, edge))
            continue;
        uint32_t property = reading->state->edge_names.at[edge];
        size_t before = name.chars.count;
        size_t separator = before > 1 ? 2 : 0;
        text_add_bytes(&name, ", ", separator);
        add_property_name(&name, reading->state->text.at + property);
        if (separator && name.chars.count - separator > LONGEST_INTERFACE_NAME) {
            name.chars.count = before;
            break;
        }
        interface.property_count++;
        uint32_t repeats = 0;
        for (size_t i = interface.first_property; i < naming->properties.count; i++)
            repeats += naming->properties.at[i] >> 32 == property;
        if (!array_push(&naming->properties, error, pair_key(property, repeats)))
            return false;
    }
    text_add(&name, "}");
    if (!interface.property_count)
        return true;
    if (!text_check(&name, error) ||
        !names_intern(&naming->names, text_string(&name), &interface.name, error))
        return false;
    if (map_get(&naming->interface_by_name, interface.name) == NONE &&
        (!map_put(&naming->interface_by_name, interface.name, interface.order, error) ||
         !array_push(&naming->interfaces, error, interface)))
        return false;
    naming->interfaces.at[map_get(&naming->interface_by_name, interface.name)].count += list->count;
    return true;
}

static int best_first(const void *left, const void *right)
{
    const struct interface *a = left;
    const struct interface *b = right;
    if (a->property_count != b->property_count)
        return COMPARE(b->property_count, a->property_count);
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->order, b->order);
}

static bool name_list(struct naming *naming, struct interfaces *interfaces, uint32_t index,
                      struct error *error)
{
    const struct v8_reading *reading = interfaces->reading;
    struct property_list *list = &interfaces->lists.at[index];
    FOR_EACH_EDGE (edge, &reading->heap->graph, list->example) {
        if (!is_own_property(reading, edge))
            continue;
        uint64_t property = pair_key(reading->state->edge_names.at[edge], 0);
        while ((uint32_t)property < LONGEST_INTERFACE_NAME &&
               map_get(&naming->last_list_with, property) == index)
            property++;
        if (!map_put(&naming->last_list_with, property, index, error))
            return false;
    }
    for (size_t i = 0; i < naming->interfaces.count; i++) {
        const struct interface *interface = &naming->interfaces.at[i];
        const uint64_t *properties = naming->properties.at + interface->first_property;
        uint32_t held = 0;
        while (held < interface->property_count &&
               map_get(&naming->last_list_with, properties[held]) == index)
            held++;
        if (held == interface->property_count)
            return names_intern(&reading->heap->names, names_get(&naming->names, interface->name),
                                &list->name, error);
    }
    return true;
}

bool interfaces_name_lists(struct interfaces *interfaces, struct error *error)
{
    SCOPED(naming_free) struct naming naming = {0};
    for (size_t i = 0; i < interfaces->lists.count; i++)
        if (!propose(&naming, interfaces->reading, &interfaces->lists.at[i], error))
            return false;
    size_t kept = 0;
    for (size_t i = 0; i < naming.interfaces.count; i++) {
        uint64_t count = naming.interfaces.at[i].count;
        if (count >= FEWEST_OBJECTS && count * RAREST >= interfaces->object_count)
            naming.interfaces.at[kept++] = naming.interfaces.at[i];
    }
    naming.interfaces.count = kept;
    array_sort(&naming.interfaces, best_first);
    for (uint32_t i = 0; i < interfaces->lists.count; i++)
        if (!name_list(&naming, interfaces, i, error))
            return false;
    return true;
}

void interfaces_free(struct interfaces *interfaces)
{
    map_free(&interfaces->list_by_hash);
    array_free(&interfaces->lists);
}
