/* fastutil's collections. It generates a class for each type of key and value, such as
 * Int2ObjectOpenHashMap, and all of a family have the same fields. */
#include "languages/java/collections/walk.h"

static void add_slot(struct walk *walk, const struct instance *instance,
                     const struct array_info *keys, const struct array_info *values, uint64_t slot)
{
    if (instance->value.name)
        add_pair(walk, element_of(walk, keys, slot), element_of(walk, values, slot));
    else
        add_element(walk, element_of(walk, keys, slot));
}

/* A slot whose key is 0 or null is free. That key has the last slot to itself. */
static void walk_open_hash(struct walk *walk, const struct instance *instance)
{
    struct array_info keys = array_of(walk, instance->store.target);
    struct array_info values = array_of(walk, instance->value.target);
    if (!keys.length || (keys.type != VALUE_REFERENCE && !needs_data(walk)))
        return;
    if (own_field(walk, instance, instance->layout->numbers).value)
        add_slot(walk, instance, &keys, &values, keys.length - 1);
    for (uint64_t slot = keys.length - 1; slot-- > 0 && !is_over(walk);)
        if (element_of(walk, &keys, slot).value && !skip(walk, 1))
            add_slot(walk, instance, &keys, &values, slot);
}

/* The low half of a slot's link is the next slot. */
static void walk_linked_hash(struct walk *walk, const struct instance *instance)
{
    struct array_info keys = array_of(walk, instance->store.target);
    struct array_info values = array_of(walk, instance->value.target);
    struct array_info links = array_of(walk, own_field(walk, instance, "link").target);
    uint32_t slot = (uint32_t)own_field(walk, instance, "first").value;
    if (!needs_data(walk))
        return;
    for (uint64_t left = MIN((uint64_t)instance->size.value, links.length); left && !is_over(walk);
         left--, slot = (uint32_t)element_of(walk, &links, slot).value)
        add_slot(walk, instance, &keys, &values, slot);
}

/* An array of arrays, all full but the last. */
static void walk_big_list(struct walk *walk, const struct instance *instance)
{
    struct array_info segments = array_of(walk, instance->store.target);
    uint64_t left = (uint64_t)instance->size.value;
    for (uint64_t i = 0; i < segments.length && take_step(walk); i++) {
        struct array_info segment = array_of(walk, element_of(walk, &segments, i).target);
        uint64_t count = MIN(left, segment.length);
        for (uint64_t j = skip(walk, count); j < count && !is_over(walk); j++)
            add_element(walk, element_of(walk, &segment, j));
        left -= count;
    }
}

/* clang-format off */
static const struct layout LAYOUTS[] = {
    {"*LinkedOpen*HashMap", MAP, walk_linked_hash, "key", "size", .value = "value"},
    {"*LinkedOpen*HashSet", SEQUENCE, walk_linked_hash, "key", .size = "size"},
    {"*Open*HashMap", MAP, walk_open_hash, "key", "size", .value = "value",
     .numbers = "containsNullKey", .capacity = CAPACITY_OPEN},
    {"*Open*HashSet", SEQUENCE, walk_open_hash, "key", "size", .numbers = "containsNull",
     .capacity = CAPACITY_OPEN},
    {"*OpenHashBigSet", SEQUENCE, .size = "size"},
    {"*ArrayMap", MAP, walk_array, "key", "size", .value = "value", .capacity = CAPACITY_LIST},
    {"*ArraySet", SEQUENCE, walk_array, "a", "size", .capacity = CAPACITY_LIST},
    {"*ArrayList", SEQUENCE, walk_array, "a", "size", .capacity = CAPACITY_LIST},
    {"*ImmutableList", SEQUENCE, walk_array, .store = "a"},
    {"*BigArrayBigList", SEQUENCE, walk_big_list, "a", .size = "size"},
    {"*ArrayFIFOQueue", SEQUENCE, walk_array, "array", .first = "start", .end = "end"},
    {"*HeapPriorityQueue", SEQUENCE, walk_array, "heap", "size", .capacity = CAPACITY_LIST},
    {"*TreeMap", MAP, walk_tree, "tree", .size = "count"},
    {"*TreeSet", SEQUENCE, walk_tree, "tree", "count", .map = map_keys},
    {"*Tree???$Entry", PART, .numbers = "info"},
    {"Abstract*List$*SubList", SLICE, walk_slice, "l", .first = "from", .end = "to"},
    {"*HashMap$KeySet", SEQUENCE, walk_view, "this$0", .map = map_keys},
    {"*HashMap$MapEntrySet", MAP, walk_view, .store = "this$0"},
    {"*HashMap$1", SEQUENCE, walk_view, "this$0", .map = map_values},
    {"*Collections$SynchronizedCollection", SEQUENCE, walk_view, .store = "collection"},
    {"*Collections$UnmodifiableCollection", SEQUENCE, walk_view, .store = "collection"},
    {"*Maps$SynchronizedMap", MAP, walk_view, .store = "map"},
    {"*Maps$UnmodifiableMap", MAP, walk_view, .store = "map"},
    {0},
};
/* clang-format on */

const struct library FASTUTIL = {PACKAGE("it.unimi.dsi.fastutil."), "fastutil.",
                                 .has_subpackages = true, .layouts = LAYOUTS};
