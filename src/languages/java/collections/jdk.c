/* The collections of the JDK from version 5 on, and of Android, which before version 7 had classes
 * of its own under the same names. */
#include "languages/java/collections/walk.h"

static void map_weak_key(struct walk *walk, struct entry entry)
{
    add_pair(walk->outer, unmask(walk, entry_key(&entry), "java.util.WeakHashMap", "NULL_KEY"),
             entry_value(&entry));
}

void walk_probed_pairs(struct walk *walk, const struct instance *instance)
{
    struct array_info array = array_of(walk, instance->store.target);
    for (uint64_t i = 0; i < array.length && !is_over(walk); i += 2) {
        struct field key = element_of(walk, &array, i);
        if (key.value && !skip(walk, 1))
            add_pair(walk, unmask(walk, key, "java.util.IdentityHashMap", "NULL_KEY"),
                     element_of(walk, &array, i + 1));
    }
}

static void walk_one_or_two(struct walk *walk, const struct instance *instance)
{
    struct field second = unmask(walk, instance->value, "java.util.ImmutableCollections", "EMPTY");
    add_element(walk, instance->store);
    if (second.value)
        add_element(walk, second);
}

static void walk_copies(struct walk *walk, const struct instance *instance)
{
    uint64_t count = (uint32_t)instance->size.value;
    for (uint64_t i = skip(walk, count); i < count && !is_over(walk); i++)
        add_element(walk, instance->store);
}

/* The header and markers have no key, and an entry that was removed has no value. */
static void walk_skip_list(struct walk *walk, const struct instance *instance)
{
    static const char *const NAMES[] = {KEY_NAMES, VALUE_NAMES, "next"};
    uint32_t node = field_of(walk, instance->store.target, "node").target;
    for (struct field at[COUNT_OF(NAMES)]; node != NONE && take_step(walk); node = at[2].target) {
        read_fields(walk->inquiry->inspector, node, NONE, COUNT_OF(NAMES), NAMES, at);
        if (at[0].value && at[1].value)
            add_pair(walk, at[0], at[1]);
    }
}

static void walk_enum_map(struct walk *walk, const struct instance *instance)
{
    struct array_info values = array_of(walk, instance->store.target);
    struct array_info keys = array_of(walk, own_field(walk, instance, "keyUniverse").target);
    for (uint64_t i = 0; i < values.length && !is_over(walk); i++) {
        struct field value = element_of(walk, &values, i);
        if (value.value)
            add_pair(walk, element_of(walk, &keys, i),
                     unmask(walk, value, "java.util.EnumMap", "NULL"));
    }
}

/* A bit for each constant, in one long or in an array of them. */
static void walk_enum_set(struct walk *walk, const struct instance *instance)
{
    struct array_info constants = array_of(walk, own_field(walk, instance, "universe").target);
    struct array_info words = array_of(walk, instance->store.target);
    if ((words.length || !instance->store.value) && !needs_data(walk))
        return;
    for (uint64_t i = 0; i < constants.length && !is_over(walk); i++) {
        struct field word = words.length ? element_of(walk, &words, i / 64) : instance->store;
        if ((uint64_t)word.value >> (i % 64) & 1)
            add_element(walk, element_of(walk, &constants, i));
    }
}

/* A removed value's slot holds a marker, and is counted in the size, until the next compaction. */
static void walk_sparse_array(struct walk *walk, const struct instance *instance)
{
    const char *class_name = heap_type_name(walk->inquiry->inspector->heap, instance->base);
    uint32_t removed = own_field(walk, instance, "mGarbage").value
                           ? java_static(walk->inquiry->inspector, class_name, "DELETED")
                           : NONE;
    struct array_info keys = array_of(walk, instance->store.target);
    struct array_info values = array_of(walk, instance->value.target);
    uint64_t count = MIN((uint64_t)own_field(walk, instance, "mSize").value, keys.length);
    for (uint64_t i = removed == NONE ? skip(walk, count) : 0; i < count && !is_over(walk); i++) {
        struct field value = element_of(walk, &values, i);
        if (removed == NONE || value.target != removed)
            add_pair(walk, element_of(walk, &keys, i), value);
    }
}

/* clang-format off */
static const struct layout UTIL[] = {
    {"ArrayList", SEQUENCE, walk_array, "elementData array", "size", .capacity = CAPACITY_LIST},
    {"HashMap", MAP, walk_bins, "table", "size", .next = "next", .numbers = "loadFactor",
     .capacity = CAPACITY_TABLE},
    {"HashSet", SEQUENCE, walk_view, "map backingMap", .map = map_keys, .only_stores = true},
    {"LinkedHashMap", MAP, walk_chain, "head header", "size", .next = "after nxt",
     .only_stores = true},
    {"Vector", SEQUENCE, walk_array, "elementData", "elementCount", .capacity = CAPACITY_LIST},
    {"Stack", SEQUENCE, walk_array, "elementData", "elementCount", .capacity = CAPACITY_LIST},
    {"Arrays$ArrayList", SEQUENCE, walk_array, .store = "a"},
    {"PriorityQueue", SEQUENCE, walk_slots, "queue elements", "size", .capacity = CAPACITY_HEAP},
    {"TaskQueue", SEQUENCE, walk_slots, "queue", .size = "size"},
    {"ArrayDeque", SEQUENCE, walk_slots, "elements", .first = "head", .numbers = "tail",
     .capacity = CAPACITY_RING},
    {"LinkedList", SEQUENCE, walk_chain, "first header voidLink", "size",
     .value = "item element data", .next = "next", .capacity = CAPACITY_FIXED},
    {"Properties", MAP, walk_view, .store = "map"},
    {"Hashtable", MAP, walk_bins, "table", "count size", .next = "next", .numbers = "loadFactor",
     .capacity = CAPACITY_BUCKETS},
    {"WeakHashMap", MAP, walk_bins, "table elementData", "size elementCount", .next = "next",
     .numbers = "loadFactor", .map = map_weak_key, .capacity = CAPACITY_TABLE},
    {"IdentityHashMap", MAP, walk_probed_pairs, "table elementData", "size",
     .capacity = CAPACITY_PAIRS},
    {"TreeMap", MAP, walk_tree, "root", "size", .capacity = CAPACITY_FIXED},
    {"TreeSet", SEQUENCE, walk_view, "m backingMap", .map = map_keys, .only_stores = true},
    {"EnumMap", MAP, walk_enum_map, "vals", "size", .capacity = CAPACITY_FIXED},
    {"RegularEnumSet", SEQUENCE, walk_enum_set, .store = "elements"},
    {"JumboEnumSet", SEQUENCE, walk_enum_set, "elements", .size = "size"},

    {"ImmutableCollections$ListN", SEQUENCE, walk_array, .store = "elements"},
    {"ImmutableCollections$SetN", SEQUENCE, walk_slots, "elements", .size = "size"},
    {"ImmutableCollections$MapN", MAP, walk_probed_pairs, "table", .size = "size"},
    {"ImmutableCollections$*12", SEQUENCE, walk_one_or_two, "e0", .value = "e1"},
    {"ImmutableCollections$Map1", MAP, walk_fields, "k0", .value = "v0"},
    {"Collections$EmptyList", SEQUENCE, .walk = walk_empty},
    {"Collections$EmptySet", SEQUENCE, .walk = walk_empty},
    {"Collections$EmptyMap", MAP, .walk = walk_empty},
    {"Collections$SingletonMap", MAP, walk_fields, "k", .value = "v"},
    {"Collections$Singleton*", SEQUENCE, walk_fields, .store = "element"},
    {"Collections$CopiesList", SEQUENCE, walk_copies, "element", .size = "n"},

    {"Collections$SetFromMap", SEQUENCE, walk_view, "m", .map = map_keys, .only_stores = true},
    {"Collections$AsLIFOQueue", SEQUENCE, walk_view, .store = "q"},
    {"Collections$*Collection", SEQUENCE, walk_view, "c", .only_stores = true},
    {"Collections$*Map", MAP, walk_view, "m", .only_stores = true},
    {"Collections$UnmodifiableMap$UnmodifiableEntrySet", MAP, walk_view, .store = "c"},
    {"Collections$CheckedMap$CheckedEntrySet", MAP, walk_view, .store = "s"},
    {"Properties$EntrySet", MAP, walk_view, .store = "entrySet"},

    {"*SubList", SLICE, walk_slice, "root this$0 l", "size", .first = "offset"},
    {"AbstractList$SubAbstractList", SLICE, walk_slice, "fullList", "size", .first = "offset"},
    {"TreeMap$DescendingSubMap", MAP, walk_range, "m", .reversed = true},
    {"TreeMap$NavigableSubMap", MAP, walk_range, "m",
     .numbers = "fromStart toEnd loInclusive hiInclusive"},
    {"LinkedList$ReverseOrderLinkedListView", SEQUENCE, walk_view, "list", .reversed = true},
    {"LinkedHashMap$ReversedLinkedHashMapView", MAP, walk_view, "base", .reversed = true},
    {"LinkedHashSet$1ReverseLinkedHashSetView", SEQUENCE, walk_view, "this$0", .reversed = true},
    {"ReverseOrderSortedMapView", MAP, walk_view, "base", .reversed = true},
    {"ReverseOrder*View", SEQUENCE, walk_view, "base", .reversed = true},
    {"AbstractMap$1", SEQUENCE, walk_view, "this$0", .map = map_keys},
    {"AbstractMap$2", SEQUENCE, walk_view, "this$0", .map = map_values},
    {"ImmutableCollections$MapN$1", MAP, walk_view, .store = "this$0"},
    {"*$*KeySet", SEQUENCE, walk_view, "this$0 m", .numbers = "reversed", .map = map_keys},
    {"*$*Values", SEQUENCE, walk_view, "this$0", .numbers = "reversed", .map = map_values},
    {"Hashtable$ValueCollection", SEQUENCE, walk_view, "this$0", .map = map_values},
    {"*$*EntrySet", MAP, walk_view, "this$0", .numbers = "reversed"},
    {"TreeMap$*EntrySetView", MAP, walk_view, .store = "this$0"},

    {"AbstractCollection", .kind = SEQUENCE},
    {"AbstractMap", .kind = MAP},
    {"AbstractMap$*Entry", .kind = OTHER}, /* programs make them, as pairs */
    {"*$*Node*", .kind = PART},
    {"*$*Entry*", .kind = PART},
    {0},
};

static const struct layout CONCURRENT[] = {
    {"ConcurrentHashMap", MAP, walk_bins, "table", "baseCount counterCells.value", .next = "next",
     .capacity = CAPACITY_STRIPED},
    {"ConcurrentHashMap", MAP, walk_segments, "segments", "segments.count", .next = "next"},
    {"ConcurrentHashMap$CounterCell", PART, .numbers = "value"},
    {"ConcurrentHashMap$Segment", PART, .numbers = "count"},
    {"ConcurrentHashMap$KeySetView", SEQUENCE, walk_view, "map", .map = map_keys,
     .only_stores = true},
    {"ConcurrentHashMap$ValuesView", SEQUENCE, walk_view, "map", .map = map_values},
    {"ConcurrentHashMap$EntrySetView", MAP, walk_view, .store = "map"},
    {"ConcurrentSkipListMap", MAP, walk_skip_list, "head", .size = "adder.base adder.cells.value"},
    {"ConcurrentSkipListMap$SubMap", MAP, walk_range, "m",
     .numbers = "loInclusive hiInclusive isDescending"},
    {"ConcurrentSkipListSet", SEQUENCE, walk_view, "m", .map = map_keys},
    {"*Map$KeySet", SEQUENCE, walk_view, "this$0 m", .map = map_keys},
    {"*Map$Values", SEQUENCE, walk_view, "this$0 m", .map = map_values},
    {"*Map$EntrySet", MAP, walk_view, .store = "this$0 m"},

    {"CopyOnWriteArrayList", SEQUENCE, walk_array, "array elements", .capacity = CAPACITY_FIXED},
    {"CopyOnWriteArrayList$COWSubList", SLICE, walk_slice, "this$0 l", "size", .first = "offset"},
    {"CopyOnWriteArrayList$Reversed", SEQUENCE, walk_view, "base", .reversed = true},
    {"CopyOnWriteArraySet", SEQUENCE, walk_view, "al", .only_stores = true},
    {"ArrayBlockingQueue", SEQUENCE, walk_slots, "items", "count", "takeIndex",
     .numbers = "putIndex"},
    {"PriorityBlockingQueue", SEQUENCE, walk_slots, "queue", "size", .capacity = CAPACITY_HEAP},
    {"PriorityBlockingQueue", SEQUENCE, walk_view, .store = "q"},
    {"DelayQueue", SEQUENCE, walk_view, .store = "q"},
    {"ScheduledThreadPoolExecutor$DelayedWorkQueue", SEQUENCE, walk_slots, "queue", .size = "size"},
    {"ScheduledThreadPoolExecutor$DelayedWorkQueue", SEQUENCE, walk_view, .store = "dq"},
    {"LinkedBlockingQueue", SEQUENCE, walk_queue, "head", .size = "count.value"},
    {"LinkedBlockingDeque", SEQUENCE, walk_queue, "first", .size = "count"},
    {"LinkedTransferQueue", SEQUENCE, walk_queue, .store = "head"},
    {"LinkedTransferQueue$*Node", PART, .numbers = "isData"},
    {"ConcurrentLinkedQueue", SEQUENCE, walk_queue, .store = "head"},
    {"ConcurrentLinkedDeque", SEQUENCE, walk_queue, .store = "head"},

    {"*$*Node*", .kind = PART},
    {"*$*Entry*", .kind = PART},
    {"*$*Index", .kind = PART},
    {"*$TreeBin", .kind = PART},
    {0},
};

static const struct layout ATOMIC[] = {
    {"AtomicReferenceArray", SEQUENCE, walk_array, .store = "array"},
    {0},
};

static const struct layout LANG[] = {
    {"ThreadLocal$ThreadLocalMap", MAP, walk_bins, "table", .size = "size"},
    {"ThreadLocal$ThreadLocalMap$Entry", .kind = PART},
    {0},
};

static const struct layout SUN[] = {
    {"PreHashedMap", MAP, .size = "size"},
    {"IdentityArrayList", SEQUENCE, walk_array, "elementData", .size = "size"},
    {"IdentityLinkedList", SEQUENCE, walk_chain, "header", "size", .value = "element",
     .next = "next"},
    {0},
};

static const struct layout ANDROID[] = {
    {"ArrayMap", MAP, walk_pairs, "mArray", .size = "mSize"},
    {"ArraySet", SEQUENCE, walk_array, "mArray", .size = "mSize"},
    {"*Sparse*Array", MAP, walk_sparse_array, "mKeys", .value = "mValues",
     .numbers = "mSize mGarbage"},
    {0},
};
/* clang-format on */

const struct library JAVA_UTIL = {PACKAGE("java.util."), .layouts = UTIL};
const struct library JAVA_CONCURRENT = {PACKAGE("java.util.concurrent."), .layouts = CONCURRENT};
const struct library JAVA_ATOMIC = {PACKAGE("java.util.concurrent.atomic."), .layouts = ATOMIC};
const struct library JAVA_LANG = {PACKAGE("java.lang."), .layouts = LANG};
const struct library SUN_UTIL = {PACKAGE("sun.util."), .layouts = SUN};
const struct library SUN_AWT = {PACKAGE("sun.awt.util."), .layouts = SUN};
const struct library ANDROID_UTIL = {PACKAGE("android.util."), .layouts = ANDROID};
