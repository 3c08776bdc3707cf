/* The JDK's collections as their logical entries, in the order in which they would iterate. A class
 * that is not in the table has none, rather than wrong ones. */
#include "heap/elements.h"
#include "languages/bookmarks.h"
#include "languages/java/java.h"

#include <string.h>

enum side { BOTH, KEYS, VALUES };

struct walk {
    struct inspector *inspector;
    struct entries *entries;
    enum side side;      /* what a set or a view has of the map behind it */
    uint64_t steps_left; /* a damaged list may be a ring */
};

/* `first` and `second` name fields; what they are depends on the walker. Alternatives, for other
 * versions of the JDK and for Android, are separated by spaces. */
struct layout {
    const char *class_name; /* after "java." */
    void (*walk)(struct walk *walk, uint32_t node, const struct layout *layout);
    const char *first;
    const char *second;
    bool is_map;
    enum side side;
};

static bool find_field(struct walk *walk, uint32_t node, const char *names, struct field *field)
{
    for (char name[32]; names && *names; names += *names == ' ') {
        size_t length = strcspn(names, " ");
        *(char *)mempcpy(name, names, length) = '\0';
        names += length;
        if (node < UNRECORDED && java_jdk_field(walk->inspector, node, name, field))
            return true;
    }
    *field = (struct field){.target = NONE};
    return false;
}

static uint32_t follow(struct walk *walk, uint32_t node, const char *names)
{
    struct field field;
    find_field(walk, node, names, &field);
    return field.target;
}

/* A reference to an id that is in no record is not null. */
static uint32_t item_of(const struct field *field)
{
    return field->target == NONE && field->value ? UNRECORDED : field->target;
}

static uint32_t item_in(struct walk *walk, uint32_t node, const char *names)
{
    struct field field;
    find_field(walk, node, names, &field);
    return item_of(&field);
}

static uint64_t number(struct walk *walk, uint32_t node, const char *names, uint64_t otherwise)
{
    struct field field;
    return find_field(walk, node, names, &field) ? (uint64_t)field.value : otherwise;
}

static uint32_t element(struct walk *walk, const struct array_info *array, uint64_t index)
{
    struct field field;
    inspect_element(walk->inspector, array, index, &field);
    return item_of(&field);
}

static bool goes_on(struct walk *walk)
{
    return !walk->entries->more && !walk->inspector->failed && walk->steps_left &&
           walk->steps_left--;
}

static void add(struct walk *walk, uint32_t key, uint32_t value)
{
    entries_add(walk->entries, walk->side == BOTH ? key : NONE, walk->side == KEYS ? key : value);
}

/* Some collections store a marker of their own in place of null. */
static uint32_t unmask(struct walk *walk, uint32_t node, const char *class_name, const char *marker)
{
    const struct heap *heap = walk->inspector->heap;
    if (node >= UNRECORDED || !java_is_runtime_class(heap_class_name(heap, node)) ||
        !(java_is_a(heap, node, "java.lang.Object") ||
          starts_with(heap_class_name(heap, node), class_name)))
        return node;
    return java_static(walk->inspector, class_name, marker) == node ? NONE : node;
}

/* The first `second` slots of the array `first`, or all of them. */
static void walk_array(struct walk *walk, uint32_t node, const struct layout *layout)
{
    struct array_info array;
    inspect_array(walk->inspector, follow(walk, node, layout->first), &array);
    uint64_t size = number(walk, node, layout->second, array.length);
    for (uint64_t i = entries_skip(walk->entries, size);
         i < MIN(size, array.length) && !walk->entries->more; i++)
        add(walk, NONE, element(walk, &array, i));
}

/* The slots of `first` that are not null, going round from the index `second`. */
static void walk_ring(struct walk *walk, uint32_t node, const struct layout *layout)
{
    struct array_info array;
    inspect_array(walk->inspector, follow(walk, node, layout->first), &array);
    uint64_t start = number(walk, node, layout->second, 0);
    for (uint64_t i = 0; i < array.length && !walk->entries->more; i++) {
        uint32_t item = element(walk, &array, (start + i) % array.length);
        if (item != NONE)
            add(walk, NONE, item);
    }
}

static void walk_pairs(struct walk *walk, uint32_t node, const struct layout *layout)
{
    struct array_info array;
    inspect_array(walk->inspector, follow(walk, node, layout->first), &array);
    for (uint64_t i = 0; i < array.length && !walk->entries->more; i += 2) {
        uint32_t key = element(walk, &array, i);
        if (key != NONE)
            add(walk, unmask(walk, key, "java.util.IdentityHashMap", "NULL_KEY"),
                element(walk, &array, i + 1));
    }
}

/* No elements, or those in the fields `first` and `second`; of a map, its one key and value. */
static void walk_fields(struct walk *walk, uint32_t node, const struct layout *layout)
{
    uint32_t first = item_in(walk, node, layout->first);
    uint32_t second = item_in(walk, node, layout->second);
    if (layout->first)
        add(walk, first, layout->is_map ? second : first);
    if (!layout->is_map && unmask(walk, second, "java.util.ImmutableCollections", "EMPTY") != NONE)
        add(walk, NONE, second);
}

/* Up to JDK 6, a list is a ring with a header. */
static void walk_list(struct walk *walk, uint32_t node, const struct layout *layout)
{
    uint32_t header = follow(walk, node, "header voidLink");
    uint32_t link =
        header == NONE ? follow(walk, node, layout->first) : follow(walk, header, "next");
    for (link = (uint32_t)entries_resume(walk->entries, node, link);
         link != NONE && link != header && goes_on(walk); link = follow(walk, link, "next")) {
        entries_mark(walk->entries, node, link);
        add(walk, NONE, item_in(walk, link, "item element data"));
    }
}

/* A node without an item is a sentinel, was taken, or stands for a waiting consumer. */
static void walk_queue(struct walk *walk, uint32_t node, const struct layout *layout)
{
    uint32_t link = follow(walk, node, layout->first);
    for (uint32_t previous = NONE;
         follow(walk, link, "prev") != NONE && link != previous && goes_on(walk);)
        link = follow(walk, previous = link, "prev");
    for (uint32_t previous = NONE; link != NONE && link != previous && goes_on(walk);
         link = follow(walk, previous = link, "next")) {
        uint32_t item = item_in(walk, link, "item");
        if (item != NONE && item != link && number(walk, link, "isData", true))
            add(walk, NONE, item);
    }
}

static void add_entry(struct walk *walk, uint32_t entry)
{
    if (entries_skip(walk->entries, 1))
        return;
    uint32_t key = item_in(walk, entry, "key referent");
    add(walk, unmask(walk, key, "java.util.WeakHashMap", "NULL_KEY"),
        item_in(walk, entry, "value val"));
}

/* NOLINTNEXTLINE(misc-no-recursion): a table is forwarded only once */
static void walk_bin(struct walk *walk, const struct array_info *table, uint64_t index,
                     const char *next, bool may_forward)
{
    uint32_t entry = element(walk, table, index);
    const char *name = entry >= UNRECORDED ? "" : heap_class_name(walk->inspector->heap, entry);
    struct array_info larger;
    if (ends_with(name, "$ForwardingNode")) {
        if (may_forward &&
            inspect_array(walk->inspector, follow(walk, entry, "nextTable"), &larger)) {
            walk_bin(walk, &larger, index, next, false);
            walk_bin(walk, &larger, index + table->length, next, false);
        }
    } else if (!ends_with(name, "$ReservationNode")) {
        entry = ends_with(name, "$TreeBin") ? follow(walk, entry, "first") : entry;
        for (; entry < UNRECORDED && goes_on(walk); entry = follow(walk, entry, next))
            add_entry(walk, entry);
    }
}

/* Bins whose entries are linked by `second`. */
static void walk_table(struct walk *walk, uint32_t node, const struct layout *layout)
{
    struct array_info table;
    inspect_array(walk->inspector, follow(walk, node, layout->first), &table);
    for (uint64_t i = entries_resume(walk->entries, node, 0);
         i < table.length && !walk->entries->more; i++) {
        entries_mark(walk->entries, node, i);
        walk_bin(walk, &table, i, layout->second, true);
    }
}

/* Up to JDK 7, a ConcurrentHashMap has a table in each of its segments. */
static void walk_segments(struct walk *walk, uint32_t node, const struct layout *layout)
{
    struct array_info segments;
    inspect_array(walk->inspector, follow(walk, node, "segments"), &segments);
    for (uint64_t i = 0; i < segments.length; i++)
        walk_table(walk, element(walk, &segments, i), layout);
    walk_table(walk, node, layout);
}

static void walk_linked_map(struct walk *walk, uint32_t node, const struct layout *layout)
{
    uint32_t header = follow(walk, node, "header");
    uint32_t entry =
        header == NONE ? follow(walk, node, layout->first) : follow(walk, header, layout->second);
    for (entry = (uint32_t)entries_resume(walk->entries, node, entry);
         entry != NONE && entry != header && goes_on(walk);
         entry = follow(walk, entry, layout->second)) {
        entries_mark(walk->entries, node, entry);
        add_entry(walk, entry);
    }
}

static void walk_tree(struct walk *walk, uint32_t node, const struct layout *layout)
{
    uint32_t above[2 * 64]; /* a red-black tree is at most twice as deep as a perfect one */
    size_t depth = 0;
    for (uint32_t entry = follow(walk, node, layout->first); goes_on(walk);) {
        for (; entry != NONE && depth < COUNT_OF(above); entry = follow(walk, entry, "left"))
            above[depth++] = entry;
        if (!depth)
            break;
        add_entry(walk, above[--depth]);
        entry = follow(walk, above[depth], "right");
    }
}

/* The header and markers have no key, and an entry that was removed has no value. */
static void walk_skip_list(struct walk *walk, uint32_t node, const struct layout *layout)
{
    uint32_t entry = follow(walk, follow(walk, node, layout->first), "node");
    for (; entry != NONE && goes_on(walk); entry = follow(walk, entry, "next"))
        if (item_in(walk, entry, "key") != NONE && item_in(walk, entry, "value val") != NONE)
            add_entry(walk, entry);
}

static void walk_enum_map(struct walk *walk, uint32_t node, const struct layout *layout)
{
    struct array_info keys;
    struct array_info values;
    inspect_array(walk->inspector, follow(walk, node, layout->first), &keys);
    inspect_array(walk->inspector, follow(walk, node, layout->second), &values);
    for (uint64_t i = 0; i < values.length; i++) {
        uint32_t value = element(walk, &values, i);
        if (value != NONE)
            add(walk, element(walk, &keys, i), unmask(walk, value, "java.util.EnumMap", "NULL"));
    }
}

/* A bit for each constant, in one long or in an array of them. */
static void walk_enum_set(struct walk *walk, uint32_t node, const struct layout *layout)
{
    struct array_info constants;
    struct array_info words;
    struct field word;
    inspect_array(walk->inspector, follow(walk, node, layout->first), &constants);
    find_field(walk, node, layout->second, &word);
    bool jumbo = inspect_array(walk->inspector, word.target, &words);
    for (uint64_t i = 0; i < constants.length; i++) {
        if (jumbo)
            inspect_element(walk->inspector, &words, i / 64, &word);
        if ((uint64_t)word.value >> (i % 64) & 1)
            add(walk, NONE, element(walk, &constants, i));
    }
}

/* A layout without a walker is a wrapper around the collection in `first`. The first row that names
 * a class's nearest ancestor applies. */
static const struct layout LAYOUTS[] = {
    {"util.ArrayList", walk_array, "elementData array", "size", false, BOTH},
    {"util.Vector", walk_array, "elementData", "elementCount", false, BOTH},
    {"util.Arrays$ArrayList", walk_array, "a", NULL, false, BOTH},
    {"util.PriorityQueue", walk_ring, "queue elements", NULL, false, BOTH},
    {"util.TaskQueue", walk_ring, "queue", NULL, false, BOTH},
    {"util.ArrayDeque", walk_ring, "elements", "head", false, BOTH},
    {"util.LinkedList", walk_list, "first", NULL, false, BOTH},
    {"util.HashMap", walk_table, "table", "next", true, BOTH},
    {"util.LinkedHashMap", walk_linked_map, "head", "after nxt", true, BOTH},
    {"util.Properties", NULL, "map", NULL, true, BOTH},
    {"util.Hashtable", walk_table, "table", "next", true, BOTH},
    {"util.WeakHashMap", walk_table, "table elementData", "next", true, BOTH},
    {"lang.ThreadLocal$ThreadLocalMap", walk_table, "table", NULL, true, BOTH},
    {"util.IdentityHashMap", walk_pairs, "table elementData", NULL, true, BOTH},
    {"util.TreeMap", walk_tree, "root", NULL, true, BOTH},
    {"util.EnumMap", walk_enum_map, "keyUniverse", "vals", true, BOTH},
    {"util.EnumSet", walk_enum_set, "universe", "elements", false, BOTH},
    {"util.HashSet", NULL, "map backingMap", NULL, false, KEYS},
    {"util.TreeSet", NULL, "m backingMap", NULL, false, KEYS},
    {"util.HashMap$KeySet", NULL, "this$0", NULL, false, KEYS},
    {"util.HashMap$Values", NULL, "this$0", NULL, false, VALUES},
    {"util.ImmutableCollections$ListN", walk_array, "elements", NULL, false, BOTH},
    {"util.ImmutableCollections$SetN", walk_ring, "elements", NULL, false, BOTH},
    {"util.ImmutableCollections$MapN", walk_pairs, "table", NULL, true, BOTH},
    {"util.ImmutableCollections$List12", walk_fields, "e0", "e1", false, BOTH},
    {"util.ImmutableCollections$Set12", walk_fields, "e0", "e1", false, BOTH},
    {"util.ImmutableCollections$Map1", walk_fields, "k0", "v0", true, BOTH},
    {"util.Collections$EmptyList", walk_fields, NULL, NULL, false, BOTH},
    {"util.Collections$EmptySet", walk_fields, NULL, NULL, false, BOTH},
    {"util.Collections$EmptyMap", walk_fields, NULL, NULL, true, BOTH},
    {"util.Collections$SingletonList", walk_fields, "element", NULL, false, BOTH},
    {"util.Collections$SingletonSet", walk_fields, "element", NULL, false, BOTH},
    {"util.Collections$SingletonMap", walk_fields, "k", "v", true, BOTH},
    {"util.Collections$SetFromMap", NULL, "m", NULL, false, KEYS},
    {"util.Collections$AsLIFOQueue", NULL, "q", NULL, false, BOTH},
    {"util.Collections$CheckedCollection", NULL, "c", NULL, false, BOTH},
    {"util.Collections$CheckedMap", NULL, "m", NULL, true, BOTH},
    {"util.Collections$SynchronizedCollection", NULL, "c", NULL, false, BOTH},
    {"util.Collections$SynchronizedMap", NULL, "m", NULL, true, BOTH},
    {"util.Collections$UnmodifiableCollection", NULL, "c", NULL, false, BOTH},
    {"util.Collections$UnmodifiableMap", NULL, "m", NULL, true, BOTH},
    {"util.concurrent.ConcurrentHashMap", walk_segments, "table", "next", true, BOTH},
    {"util.concurrent.ConcurrentHashMap$KeySetView", NULL, "map", NULL, false, KEYS},
    {"util.concurrent.ConcurrentHashMap$ValuesView", NULL, "map", NULL, false, VALUES},
    {"util.concurrent.ConcurrentSkipListMap", walk_skip_list, "head", NULL, true, BOTH},
    {"util.concurrent.ConcurrentSkipListSet", NULL, "m", NULL, false, KEYS},
    {"util.concurrent.CopyOnWriteArrayList", walk_array, "array elements", NULL, false, BOTH},
    {"util.concurrent.CopyOnWriteArraySet", NULL, "al", NULL, false, BOTH},
    {"util.concurrent.ArrayBlockingQueue", walk_ring, "items", "takeIndex", false, BOTH},
    {"util.concurrent.PriorityBlockingQueue", NULL, "q", NULL, false, BOTH},
    {"util.concurrent.PriorityBlockingQueue", walk_ring, "queue", NULL, false, BOTH},
    {"util.concurrent.DelayQueue", NULL, "q", NULL, false, BOTH},
    {"util.concurrent.ScheduledThreadPoolExecutor$DelayedWorkQueue", NULL, "dq", NULL, false, BOTH},
    {"util.concurrent.ScheduledThreadPoolExecutor$DelayedWorkQueue", walk_ring, "queue", NULL,
     false, BOTH},
    {"util.concurrent.LinkedBlockingQueue", walk_queue, "head", NULL, false, BOTH},
    {"util.concurrent.LinkedBlockingDeque", walk_queue, "first", NULL, false, BOTH},
    {"util.concurrent.LinkedTransferQueue", walk_queue, "head", NULL, false, BOTH},
    {"util.concurrent.ConcurrentLinkedQueue", walk_queue, "head", NULL, false, BOTH},
    {"util.concurrent.ConcurrentLinkedDeque", walk_queue, "head", NULL, false, BOTH},
};

/* A wrapper's row applies only if this version of the class has something to wrap. */
static const struct layout *layout_of(struct walk *walk, uint32_t node)
{
    const struct heap *heap = walk->inspector->heap;
    for (uint32_t type = heap_type_of(heap, node); type != NONE;
         type = heap->types.at[type].super) {
        const char *name = heap_type_name(heap, type);
        for (const struct layout *layout = LAYOUTS;
             starts_with(name, "java.") && layout < LAYOUTS + COUNT_OF(LAYOUTS); layout++)
            if (strcmp(name + strlen("java."), layout->class_name) == 0 &&
                (layout->walk ||
                 (follow(walk, node, layout->first) != NONE &&
                  java_role_of(heap, heap_type_of(heap, follow(walk, node, layout->first))) ==
                      ROLE_COLLECTION)))
                return layout;
    }
    return NULL;
}

bool java_list_entries(struct inspector *inspector, uint32_t node, struct entries *entries)
{
    struct walk walk = {inspector, entries, BOTH,
                        2 * (uint64_t)inspector->heap->totals.object_count};
    for (unsigned depth = 0; depth <= MOST_WRAPPERS && !inspector->heap->reader->lacks_fields;
         depth++) {
        const struct layout *layout = layout_of(&walk, node);
        if (!layout)
            break;
        entries->is_map |= !depth && layout->is_map;
        walk.side = walk.side == BOTH ? layout->side : walk.side;
        if (layout->walk) {
            layout->walk(&walk, node, layout);
            return true;
        }
        node = follow(&walk, node, layout->first);
    }
    return false;
}
