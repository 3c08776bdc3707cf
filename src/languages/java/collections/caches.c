/* Guava's and Caffeine's caches. The entries are those that are stored, so they include any that
 * have expired or whose weak key was collected, until the cache next cleans up. */
#include "languages/java/collections/walk.h"

#include <string.h>

/* A weak or soft key or value is held through a reference of the library's own. */
static struct field dereference(struct walk *walk, struct field field)
{
    const struct heap *heap = walk->inquiry->inspector->heap;
    if (field.target >= UNRECORDED || !strstr(heap_class_name(heap, field.target), "Reference") ||
        java_collection_role(heap, heap_type_of(heap, field.target)) != ROLE_PART)
        return field;
    return field_of(walk, field.target, "referent oldValue");
}

/* While a value loads, its entry has the old value or none, and then it is not counted. */
static void map_guava_entry(struct walk *walk, struct entry entry)
{
    struct field value = dereference(walk, entry_value(&entry));
    if (value.name && strcmp(value.name, "oldValue") == 0)
        value = dereference(walk, value);
    if (value.name || value.target != NONE || entry.value == NONE)
        add_pair(walk->outer, entry_key(&entry), value);
}

void walk_guava_segments(struct walk *walk, const struct instance *instance)
{
    struct walk inner = inner_walk(walk, map_guava_entry, true);
    walk_segments(&inner, instance);
}

static void map_caffeine_node(struct walk *walk, struct entry entry)
{
    add_pair(walk->outer, dereference(walk, entry_key(&entry)),
             dereference(walk, field_of(walk, entry.value, "value")));
}

/* clang-format off */
static const struct layout GUAVA[] = {
    {"LocalCache", MAP, walk_guava_segments, "segments", "segments.count", .next = "next"},
    {"LocalCache$LocalManualCache", MAP, walk_view, .store = "localCache"},
    {"LocalCache$KeySet", SEQUENCE, walk_view, "this$0", .map = map_keys},
    {"LocalCache$Values", SEQUENCE, walk_view, "this$0", .map = map_values},
    {"LocalCache$EntrySet", MAP, walk_view, .store = "this$0"},
    {"LocalCache$Segment", BRANCH, .numbers = "count"},
    {"LocalCache$WriteThroughEntry", .kind = OTHER},
    {"LocalCache$*Entry", .kind = PART},
    {"LocalCache$*ValueReference", .kind = PART},
    {"LocalCache$*Queue", .kind = PART},
    {0},
};

/* The generated classes, such as SSMS and PSAMS, extend BoundedLocalCache and Node. */
static const struct layout CAFFEINE_LAYOUTS[] = {
    {"BoundedLocalCache", MAP, walk_view, "data", .map = map_caffeine_node},
    {"UnboundedLocalCache", MAP, walk_view, .store = "data"},
    {"*LocalCache$*Cache", MAP, walk_view, .store = "cache"},
    {"*LocalCache$KeySetView", SEQUENCE, walk_view, "cache", .map = map_keys},
    {"*LocalCache$ValuesView", SEQUENCE, walk_view, "cache", .map = map_values},
    {"*LocalCache$EntrySetView", MAP, walk_view, .store = "cache"},
    {"LocalAsync*Cache$*CacheView", MAP, walk_view, .store = "asyncCache this$0"},
    {"Node", .kind = PART},
    {"References$*Reference", .kind = PART},
    {"AbstractLinkedDeque", .kind = PART},
    {"TimerWheel", .kind = BRANCH},
    {"StripedBuffer", .kind = BRANCH},
    {"BoundedBuffer$RingBuffer", .kind = BRANCH},
    {0},
};
/* clang-format on */

const struct library GUAVA_CACHE = {PACKAGE("com.google.common.cache."), ".cache.",
                                    "LocalCache$Segment", .layouts = GUAVA};
const struct library CAFFEINE = {PACKAGE("com.github.benmanes.caffeine.cache."), ".cache.",
                                 "Caffeine", .layouts = CAFFEINE_LAYOUTS};
