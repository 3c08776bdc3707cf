/* Guava's immutable collections, multimaps, tables and MapMaker maps, for the JVM and for Android.
 * A multimap has an entry for each value, and a table one for each cell. */
#include "languages/java/collections/walk.h"

/* A sorted set of keys, and a list of their values. */
static void walk_sorted_map(struct walk *walk, const struct instance *instance)
{
    uint64_t count = 0;
    walk->inquiry->unsure |= !size_of(walk, instance->value.target, &count);
    uint64_t first = skip(walk, count);
    SCOPED(entries_free)
    struct entries keys = {.from = first, .most = room_for(walk, count - first)};
    SCOPED(entries_free) struct entries values = keys;
    fetch_entries(walk, instance->store.target, &keys);
    fetch_entries(walk, instance->value.target, &values);
    for (size_t i = 0; i < MIN(keys.list.count, values.list.count) && !is_over(walk); i++)
        add_pair(walk, entry_value(&keys.list.at[i]), entry_value(&values.list.at[i]));
}

/* An array of rows. The keys of two maps, in their order, name its rows and its columns. */
static void walk_grid(struct walk *walk, const struct instance *instance, bool counts_nulls)
{
    SCOPED(entries_free) struct entries rows = {.most = UINT32_MAX};
    SCOPED(entries_free) struct entries columns = rows;
    fetch_entries(walk, own_field(walk, instance, "rowKeyToIndex").target, &rows);
    fetch_entries(walk, own_field(walk, instance, "columnKeyToIndex").target, &columns);
    struct array_info grid = array_of(walk, instance->store.target);
    for (size_t row = 0; row < rows.list.count && take_step(walk); row++) {
        struct array_info cells = array_of(walk, element_of(walk, &grid, row).target);
        for (size_t i = 0; i < MIN(cells.length, columns.list.count) && !is_over(walk); i++) {
            struct entry cell =
                make_entry(entry_key(&rows.list.at[row]), element_of(walk, &cells, i));
            cell.column = columns.list.at[i].key;
            if (counts_nulls || cell.value != NONE)
                add(walk, cell);
        }
    }
}

static void walk_dense_table(struct walk *walk, const struct instance *instance)
{
    walk_grid(walk, instance, false);
}

static void walk_array_table(struct walk *walk, const struct instance *instance)
{
    walk_grid(walk, instance, true);
}

static void walk_one_cell(struct walk *walk, const struct instance *instance)
{
    struct entry cell = make_entry(instance->store, instance->value);
    cell.column = own_field(walk, instance, "singleColumnKey").target;
    add(walk, cell);
}

/* clang-format off */
static const struct layout LAYOUTS[] = {
    {"RegularImmutableList", SEQUENCE, walk_array, "array", "size", .first = "offset"},
    {"RegularImmutableSet", SEQUENCE, walk_array, "elements", .size = "size"},
    {"RegularImmutableSortedSet", SEQUENCE, walk_view, .store = "elements"},
    {"RegularImmutableAsList", SEQUENCE, walk_view, .store = "delegateList"},
    {"JdkBackedImmutableSet", SEQUENCE, walk_view, .store = "delegateList"},
    {"SingletonImmutableList", SEQUENCE, walk_fields, .store = "element"},
    {"SingletonImmutableSet", SEQUENCE, walk_fields, .store = "element"},
    {"ImmutableEnumSet", SEQUENCE, walk_view, .store = "delegate"},
    {"ImmutableList$SubList", SLICE, walk_slice, "this$0", "length", .first = "offset"},
    {"ImmutableList$ReverseImmutableList", SEQUENCE, walk_view, "forwardList", .reversed = true},
    {"DescendingImmutableSortedSet", SEQUENCE, walk_view, "forward", .reversed = true},
    {"EvictingQueue", SEQUENCE, walk_view, .store = "delegate"},

    {"RegularImmutable*Map", MAP, walk_array, "entries", .map = map_entry_objects},
    {"RegularImmutable*Map", MAP, walk_pairs, "alternatingKeysAndValues", .size = "size",
     .only_with = "hashTable"},
    {"JdkBackedImmutable*Map", MAP, walk_view, "entries", .map = map_entry_objects},
    {"SingletonImmutableBiMap", MAP, walk_fields, "singleKey", .value = "singleValue"},
    {"ImmutableSortedMap", MAP, walk_sorted_map, "keySet", .value = "valueList",
     .only_with = "valueList"},
    {"ImmutableEnumMap", MAP, walk_view, .store = "delegate"},
    {"EmptyImmutable*Map", MAP, .walk = walk_empty},
    {"EmptyImmutableList", SEQUENCE, .walk = walk_empty},
    {"EmptyImmutable*Set", SEQUENCE, .walk = walk_empty},
    {"*ImmutableMap*KeySet", SEQUENCE, walk_view, "map", .map = map_keys},
    {"*ImmutableMap*Values", SEQUENCE, walk_view, "map", .map = map_values},
    {"ImmutableMapEntrySet$RegularEntrySet", MAP, walk_view, .store = "map"},
    {"HashBiMap", MAP, walk_chain, "firstInKeyInsertionOrder", "size",
     .next = "nextInKeyInsertionOrder"},
    {"*BiMap$Inverse", MAP, walk_view, "delegate", .only_with = "inverse"},
    {"*BiMap$Inverse", MAP, walk_view, "this$0", .map = map_inverse},
    {"AbstractBiMap", MAP, walk_view, .store = "delegate"},

    {"AbstractMapBasedMultimap", MAP, walk_nested, "map", .size = "totalSize"},
    {"AbstractMapBasedMultimap$AsMap", MAP, walk_view, .store = "submap"},
    {"AbstractMapBasedMultimap$WrappedCollection", SEQUENCE, walk_view, .store = "delegate"},
    {"ImmutableMultimap", MAP, walk_nested, "map", .size = "size"},
    {"LinkedListMultimap", MAP, walk_chain, "head", "size", .next = "next"},
    {"LinkedHashMultimap$ValueSet", SEQUENCE, walk_chain, "firstEntry", "size",
     .next = "successorInValueSet", .map = map_values},
    {"Multimaps$UnmodifiableMultimap", MAP, walk_view, .store = "delegate"},

    {"StandardTable", TABLE, walk_nested, .store = "backingMap"},
    {"*SparseImmutableTable", TABLE, walk_nested, .store = "rowMap"},
    {"*DenseImmutableTable", TABLE, walk_dense_table, .store = "values"},
    {"ArrayTable", TABLE, walk_array_table, .store = "array"},
    {"SingletonImmutableTable", TABLE, walk_one_cell, "singleRowKey", .value = "singleValue"},
    {"Tables$UnmodifiableTable", TABLE, walk_view, .store = "delegate"},

    {"Synchronized$SynchronizedCollection", SEQUENCE, walk_view, .store = "delegate"},
    {"Synchronized$SynchronizedMap", MAP, walk_view, .store = "delegate"},
    {"Synchronized$SynchronizedMultimap", MAP, walk_view, .store = "delegate"},
    {"Synchronized$SynchronizedTable", TABLE, walk_view, .store = "delegate"},

    {"MapMakerInternalMap", MAP, walk_guava_segments, "segments", "segments.count", .next = "next"},
    {"MapMakerInternalMap$Segment", BRANCH, .numbers = "count"},
    {"MapMakerInternalMap$WriteThroughEntry", .kind = OTHER},
    {"MapMakerInternalMap$*Entry", .kind = PART},
    {"MapMakerInternalMap$*ValueReference*", .kind = PART},
    {"ImmutableMapEntry", .kind = PART},
    {"RegularImmutable*Map$*Entry", .kind = PART},
    {"HashBiMap$BiEntry", .kind = PART},
    {"LinkedHashMultimap$ValueEntry", .kind = PART},
    {"LinkedListMultimap$Node", .kind = PART},
    {"LinkedListMultimap$KeyList", .kind = PART},
    {0},
};
/* clang-format on */

const struct library GUAVA_COLLECT = {PACKAGE("com.google.common.collect."), ".collect.",
                                      .layouts = LAYOUTS};
