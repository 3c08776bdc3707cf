/* Arrays, maps and sets as their logical entries. A snapshot has no edge to a small integer, and in
 * a table none to a boolean, null or undefined, so those entries or halves of entries are missing.
 */
#include "languages/javascript/javascript.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_PROTOTYPE_CHAIN 16

/* A Map's table has three counts, a power of two of buckets, and for each bucket two entries of
 * key, value and link. A WeakMap's has three counts and then keys and values. */
#define TABLE_HEADER 3
#define MAP_SLOTS 3
#define SLOTS_PER_BUCKET (1 + 2 * MAP_SLOTS)
#define WORDS_BESIDE_BUCKETS 9 /* in a Map and its table */

struct slot {
    uint64_t index;
    uint32_t node;
};

struct slots {
    ARRAY(struct slot) list;
    bool weak; /* the wanted edges are weak, and have their index as a name */
    bool failed;
};

static void slots_free(struct slots *slots)
{
    array_free(&slots->list);
}

static bool gather_slot(void *context, const struct field *field)
{
    struct slots *slots = context;
    struct error ignored;
    bool named = slots->weak && field->strength == WEAK && field->name &&
                 isdigit((unsigned char)*field->name);
    if (named || (!slots->weak && field->kind == FIELD_ELEMENT))
        slots->failed = !array_push(
            &slots->list, &ignored,
            (struct slot){named ? strtoull(field->name, NULL, 10) : field->index, field->target});
    return !slots->failed;
}

static int by_index(const void *left, const void *right)
{
    return COMPARE(((const struct slot *)left)->index, ((const struct slot *)right)->index);
}

static bool slots_fit(const struct slots *slots, uint64_t buckets)
{
    for (size_t i = 0; i < slots->list.count; i++) {
        uint64_t slot = slots->list.at[i].index - TABLE_HEADER - buckets;
        if (slot >= buckets * 2 * MAP_SLOTS || slot % MAP_SLOTS == MAP_SLOTS - 1)
            return false;
    }
    return true;
}

/* The count of buckets is a small integer too, so it is found from the slots in use and the map's
 * size, which includes its table's, in words of 4 or 8 bytes. 0 if nothing fits. */
static uint64_t first_map_slot(const struct slots *slots, uint64_t size)
{
    uint64_t best = 0;
    for (uint64_t buckets = 2; buckets <= UINT32_MAX; buckets *= 2) {
        uint64_t words = WORDS_BESIDE_BUCKETS + SLOTS_PER_BUCKET * buckets;
        if (!slots_fit(slots, buckets))
            continue;
        if (size == words * 4 || size == words * 8)
            return TABLE_HEADER + buckets;
        best = !best || words * 8 <= size ? TABLE_HEADER + buckets : best;
    }
    return best;
}

static void add_pairs(const struct slots *slots, uint64_t first, unsigned stride,
                      struct entries *entries)
{
    const struct slot *end = array_end(&slots->list);
    for (const struct slot *slot = slots->list.at; slot < end && !entries->more; slot++) {
        bool is_key = (slot->index - first) % stride == 0;
        uint32_t key = is_key ? slot->node : UNRECORDED;
        bool has_value = !is_key || (slot + 1 < end && slot[1].index == slot->index + 1);
        slot += is_key && has_value;
        entries_add(entries, key, has_value ? slot->node : UNRECORDED);
    }
}

/* Newer V8s leave out a WeakMap's slots, and so its keys. */
static bool add_weak_value(void *context, const struct field *field)
{
    struct entries *entries = context;
    if (field->kind == FIELD_RUNTIME && strcmp(field->name, "WeakMap value") == 0)
        entries_add(entries, UNRECORDED, field->target);
    return !entries->more;
}

/* The built-in collection that the object is or extends; NULL if none. */
static const char *base_of(struct inspector *inspector, uint32_t node)
{
    static const char *const BASES[] = {"Array", "JSArray", "Map", "Set", "WeakMap", "WeakSet"};
    const char *own = heap_class_name(inspector->heap, node);
    /* A queue's store is a ring, and the snapshot does not say where it begins. */
    if (js_is_arkts_collection(inspector->heap, own))
        return strcmp(own, "Queue") == 0 || strcmp(own, "Deque") == 0 ? NULL : own;
    for (unsigned depth = 0; node != NONE && depth < LONGEST_PROTOTYPE_CHAIN; depth++) {
        for (size_t i = 0; i < COUNT_OF(BASES); i++)
            if (js_is_a(inspector->heap, node, BASES[i]))
                return BASES[i];
        node = inspect_reference(inspector, node, "__proto__");
    }
    return NULL;
}

static bool note_element(void *context, const struct field *field)
{
    *(bool *)context = field->kind == FIELD_ELEMENT;
    return field->kind != FIELD_ELEMENT;
}

struct js_store js_find_store(struct inspector *inspector, uint32_t node)
{
    /* Looking for a table would read all of an array's elements. */
    bool is_array = js_is_a(inspector->heap, node, "Array");
    struct js_store store = {is_array ? NONE : js_internal(inspector, node, "table"), false};
    if (store.node == NONE && !is_array)
        store = (struct js_store){js_internal(inspector, node, "entries"), true};
    if (store.node != NONE)
        return store;
    bool has_elements = false;
    inspect_fields(inspector, node, note_element, &has_elements);
    uint32_t elements = has_elements ? NONE : js_internal(inspector, node, "elements");
    return (struct js_store){elements == NONE ? node : elements, false};
}

bool js_list_entries(struct inspector *inspector, uint32_t node, struct entries *entries)
{
    const char *base = base_of(inspector, node);
    if (!base)
        return false;
    bool is_array = !ends_with(base, "Map") && !ends_with(base, "Set");
    struct js_store store = js_find_store(inspector, node);
    uint32_t table = store.node;
    if (!is_array && !store.from_first_entry && table != js_internal(inspector, node, "table"))
        return false;
    SCOPED(slots_free)
    struct slots slots = {.weak = starts_with(base, "Weak") && !store.from_first_entry};
    inspect_fields(inspector, table, gather_slot, &slots);
    array_sort(&slots.list, by_index);
    entries->failed |= slots.failed;
    entries->is_map = ends_with(base, "Map");
    entries->incomplete = true;
    if (entries->is_map && slots.weak && !slots.list.count)
        inspect_fields(inspector, table, add_weak_value, entries);
    if (entries->is_map && store.from_first_entry) {
        add_pairs(&slots, 0, MAP_SLOTS, entries);
        return true;
    }
    if (entries->is_map && slots.list.count) {
        uint64_t first = slots.weak
                             ? TABLE_HEADER
                             : first_map_slot(&slots, heap_shallow_size(inspector->heap, node));
        if (first)
            add_pairs(&slots, first, slots.weak ? 2 : MAP_SLOTS, entries);
        return first;
    }
    for (size_t i = 0; i < slots.list.count && !entries->more; i++) {
        entries->next_index = is_array ? slots.list.at[i].index : entries->next_index;
        entries_add(entries, NONE, slots.list.at[i].node);
    }
    return true;
}
