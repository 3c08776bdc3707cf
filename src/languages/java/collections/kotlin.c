/* The collections that Kotlin has of its own. Most of a Kotlin program's are the JDK's. */
#include "languages/java/collections/walk.h"

/* Keys and values lie in the order in which they came. A negative number in a third array marks one
 * that was removed. The map behind a set has no array of values. */
static void walk_map_builder(struct walk *walk, const struct instance *instance)
{
    struct array_info keys = array_of(walk, instance->store.target);
    struct array_info values = array_of(walk, instance->value.target);
    struct array_info presence = array_of(walk, own_field(walk, instance, "presenceArray").target);
    uint64_t length = (uint64_t)own_field(walk, instance, "length").value;
    if (length != (uint64_t)instance->size.value && !needs_data(walk))
        return;
    for (uint64_t i = 0; i < MIN(length, keys.length) && !is_over(walk); i++)
        if (element_of(walk, &presence, i).value >= 0)
            add_pair(walk, element_of(walk, &keys, i), element_of(walk, &values, i));
}

/* clang-format off */
static const struct layout COLLECTIONS[] = {
    {"ArrayDeque", SEQUENCE, walk_array, "elementData", "size", "head", .capacity = CAPACITY_LIST},
    {"RingBuffer", SEQUENCE, walk_array, "buffer", "size", .first = "startIndex"},
    {"ArrayAsCollection", SEQUENCE, walk_array, .store = "values"},
    {"ArraysKt*$asList$*", SEQUENCE, walk_array, .store = "$this_asList"},
    {"EmptyList", SEQUENCE, .walk = walk_empty},
    {"EmptySet", SEQUENCE, .walk = walk_empty},
    {"EmptyMap", MAP, .walk = walk_empty},
    {"ReversedList", SEQUENCE, walk_view, "delegate", .reversed = true},
    {"ReversedListReadOnly", SEQUENCE, walk_view, "delegate", .reversed = true},
    {"AbstractList$SubList", SLICE, walk_slice, "list", "_size", .first = "fromIndex"},
    {"*MapWithDefaultImpl", MAP, walk_view, .store = "map"},
    {0},
};

static const struct layout BUILDERS[] = {
    {"ListBuilder", SEQUENCE, walk_array, "array", "length", .first = "offset"},
    {"ListBuilder", SEQUENCE, walk_array, "backing", .size = "length"},
    {"ListBuilder$BuilderSubList", SLICE, walk_slice, "root", "length", .first = "offset"},
    {"MapBuilder", MAP, walk_map_builder, "keysArray", "size", .value = "valuesArray",
     .numbers = "length"},
    {"SetBuilder", SEQUENCE, walk_view, "backing", .map = map_keys},
    {"MapBuilderKeys", SEQUENCE, walk_view, "backing", .map = map_keys},
    {"MapBuilderValues", SEQUENCE, walk_view, "backing", .map = map_values},
    {"MapBuilderEntries", MAP, walk_view, .store = "backing"},
    {0},
};
/* clang-format on */

const struct library KOTLIN = {PACKAGE("kotlin.collections."), "kotlin.collections.",
                               .layouts = COLLECTIONS};
const struct library KOTLIN_BUILDERS = {PACKAGE("kotlin.collections.builders."),
                                        "kotlin.collections.builders.", .layouts = BUILDERS};
