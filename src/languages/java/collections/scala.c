/* Scala's collections, from 2.11 to 2.13, whose library Scala 3 also uses. Most were rewritten for
 * 2.13, so many have two rows. */
#include "formats/jvm/primitives.h"
#include "languages/java/collections/walk.h"

#include <string.h>

#define VECTOR_BITS 5
#define VECTOR_WIDTH 32
#define VECTOR_LEVELS 6

/* Up to 2.12. The arrays on the way to the focus are kept apart, one for each level, and those
 * above them may be out of date. So an element is sought from the lowest level that covers it. */
static void walk_focused_vector(struct walk *walk, const struct instance *instance)
{
    static const char *const NAMES[] = {"display0", "display1", "display2", "display3",
                                        "display4", "display5", "focus"};
    struct field at[COUNT_OF(NAMES)];
    read_fields(walk->inquiry->inspector, instance->node, NONE, COUNT_OF(NAMES), NAMES, at);
    uint32_t end = (uint32_t)instance->end.value;
    uint32_t index = MIN((uint32_t)instance->first.value, end);
    for (index += (uint32_t)skip(walk, end - index); index < end && !is_over(walk); index++) {
        unsigned level = 0;
        while (level + 1 < VECTOR_LEVELS &&
               (index ^ (uint32_t)at[VECTOR_LEVELS].value) >> VECTOR_BITS * (level + 1))
            level++;
        struct field field = at[level];
        do {
            struct array_info array = array_of(walk, field.target);
            walk->inquiry->unsure |= !array.length;
            field = element_of(walk, &array, (index >> VECTOR_BITS * level) % VECTOR_WIDTH);
        } while (level--);
        add_element(walk, field);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): a vector has at most six levels */
static void walk_levels(struct walk *walk, uint32_t node, unsigned levels)
{
    struct array_info array = array_of(walk, node);
    for (uint64_t i = levels == 1 ? skip(walk, array.length) : 0;
         i < array.length && !is_over(walk); i++) {
        if (levels == 1)
            add_element(walk, element_of(walk, &array, i));
        else if (take_step(walk))
            walk_levels(walk, element_of(walk, &array, i).target, levels - 1);
    }
}

/* From 2.13: prefixes that deepen, the data, and suffixes. A name ends with its number of levels.
 */
static void walk_finger_vector(struct walk *walk, const struct instance *instance)
{
    static const char *const NAMES[] = {"prefix1", "prefix2", "prefix3", "prefix4", "prefix5",
                                        "data2",   "data3",   "data4",   "data5",   "data6",
                                        "suffix5", "suffix4", "suffix3", "suffix2", "suffix1"};
    struct field at[COUNT_OF(NAMES)];
    read_fields(walk->inquiry->inspector, instance->node, NONE, COUNT_OF(NAMES), NAMES, at);
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        walk_levels(walk, at[i].target, (unsigned)(*strpbrk(NAMES[i], "123456") - '0'));
}

/* From 2.13, a trie's node has its own entries and then its children, the last first. The bitmaps
 * that tell them apart come from the keys' hashes, which a redacted copy lacks. */
static void walk_trie_node(struct walk *walk, const struct instance *instance)
{
    const struct heap *heap = walk->inquiry->inspector->heap;
    bool is_map = class_ends_with(walk, instance->node, "MapNode");
    uint32_t family = heap->types.at[heap_type_of(heap, instance->node)].super;
    struct array_info content = array_of(walk, instance->store.target);
    uint64_t own = content.length;
    for (uint32_t child = NONE; own &&
                                (child = element_of(walk, &content, own - 1).target) != NONE &&
                                heap->types.at[heap_type_of(heap, child)].super == family;)
        own--;
    for (uint64_t i = 0; i < own && !is_over(walk); i += 1 + is_map) {
        if (is_map)
            add_pair(walk, element_of(walk, &content, i), element_of(walk, &content, i + 1));
        else
            add_element(walk, element_of(walk, &content, i));
    }
    for (uint64_t i = content.length; i-- > own && !is_over(walk);)
        walk_piece(walk, element_of(walk, &content, i).target);
}

static void walk_two_lists(struct walk *walk, const struct instance *instance)
{
    walk_piece(walk, instance->store.target);
    walk_backwards(walk, instance->value.target);
}

static void walk_branches(struct walk *walk, const struct instance *instance)
{
    walk_piece(walk, instance->store.target);
    walk_piece(walk, instance->value.target);
}

static void map_null_sentinel(struct walk *walk, struct entry entry)
{
    entry.value = class_ends_with(walk, entry.value, "$NullSentinel$") ? NONE : entry.value;
    add(walk->outer, entry);
}

/* A slot is free if its hash or key is 0, and was emptied if that is the least number. */
static void walk_marked_slots(struct walk *walk, const struct instance *instance,
                              uint32_t marks_node)
{
    struct array_info marks = array_of(walk, marks_node);
    struct array_info keys = array_of(walk, instance->store.target);
    struct array_info values = array_of(walk, instance->value.target);
    int64_t emptied = marks.type == JVM_INT ? INT32_MIN : INT64_MIN;
    for (uint64_t i = 0; i < marks.length && !is_over(walk); i++) {
        int64_t mark = element_of(walk, &marks, i).value;
        if (mark && mark != emptied)
            add_pair(walk, element_of(walk, &keys, i), element_of(walk, &values, i));
    }
}

static void walk_any_ref_map(struct walk *walk, const struct instance *instance)
{
    if (needs_data(walk))
        walk_marked_slots(walk, instance, own_field(walk, instance, "_hashes").target);
}

/* The two keys that would be taken for marks have fields of their own. */
static void walk_long_map(struct walk *walk, const struct instance *instance)
{
    if (!needs_data(walk))
        return;
    int64_t extra = own_field(walk, instance, "extraKeys").value;
    for (unsigned i = 0; i < 2; i++)
        if (extra >> i & 1)
            add_pair(walk, (struct field){.type = JVM_LONG, .value = i ? INT64_MIN : 0},
                     own_field(walk, instance, i ? "minValue" : "zeroValue"));
    walk_marked_slots(walk, instance, instance->store.target);
}

/* clang-format off */
static const struct layout IMMUTABLE[] = {
    {"$colon$colon", SEQUENCE, walk_chain, .value = "head", .next = "next tl"},
    {"Nil$", SEQUENCE, .walk = walk_empty},
    {"Queue", SEQUENCE, walk_two_lists, "out", .value = "in"},
    {"Vector", SEQUENCE, walk_finger_vector, "prefix1", .size = "length0"},
    {"Vector", SEQUENCE, walk_focused_vector, "display0", .first = "startIndex", .end = "endIndex",
     .numbers = "focus"},
    {"BigVector", SEQUENCE, walk_finger_vector, "prefix1", .size = "length0"},
    {"ArraySeq$of*", SEQUENCE, walk_array, .store = "unsafeArray"},

    {"*$Empty*Map$", MAP, .walk = walk_empty},
    {"*$Empty*Set$", SEQUENCE, .walk = walk_empty},
    {"Map$Map?", MAP, walk_fields, "key1 key2 key3 key4", .value = "value1 value2 value3 value4"},
    {"Set$Set?", SEQUENCE, walk_fields, .store = "elem1 elem2 elem3 elem4"},
    {"Map$WithDefault", MAP, walk_view, .store = "underlying"},
    {"ListMap$Node", MAP, walk_chain, .next = "_init $outer"},
    {"ListSet$Node", SEQUENCE, walk_chain, .value = "elem head", .next = "$outer"},

    {"HashMap[]", .kind = BRANCH},
    {"HashSet[]", .kind = BRANCH},
    {"HashMap", MAP, walk_view, .store = "rootNode"},
    {"HashSet", SEQUENCE, walk_view, .store = "rootNode"},
    {"BitmapIndexed*Node", BRANCH, walk_trie_node, "content", .size = "size"},
    {"HashCollisionMapNode", BRANCH, walk_view, "content", .map = map_entry_objects},
    {"HashCollisionSetNode", BRANCH, walk_view, .store = "content"},
    {"HashMap$HashTrieMap", MAP, walk_children, "elems elems0", .size = "size0"},
    {"HashSet$HashTrieSet", SEQUENCE, walk_children, "elems", .size = "size0"},
    {"HashMap$HashMap1", PART, walk_fields, "key", .value = "value"},
    {"HashSet$HashSet1", PART, walk_fields, .store = "key"},
    {"HashMap$HashMapCollision1", BRANCH, walk_view, .store = "kvs"},
    {"HashSet$HashSetCollision1", BRANCH, walk_view, .store = "ks"},

    {"TreeMap", MAP, walk_tree, "tree", .size = "tree.count tree._count"},
    {"TreeSet", SEQUENCE, walk_tree, "tree", "tree.count tree._count", .map = map_keys},
    {"*RedBlackTree$Tree", PART, .numbers = "count _count"},
    {"*Map$Bin", MAP, walk_branches, "left", .value = "right"},
    {"*Map$Tip", PART, walk_fields, "key", .value = "value"},
    {"*Map$Nil$", MAP, .walk = walk_empty},
    {0},
};

static const struct layout MUTABLE[] = {
    {"ArrayBuffer", SEQUENCE, walk_array, "array", "size0", .capacity = CAPACITY_HEAP},
    {"ArrayDeque", SEQUENCE, walk_array, "array", .first = "start", .end = "end"},
    {"ArraySeq*", SEQUENCE, walk_array, .store = "array"},
    {"WrappedArray$of*", SEQUENCE, walk_array, .store = "array"},
    {"ArrayStack", SEQUENCE, walk_array, "table", .size = "index"},
    {"ListBuffer", SEQUENCE, walk_view, "first start", .size = "len"},
    {"MutableList", SEQUENCE, walk_slice, "first0", .size = "len"},
    {"LinkedList", PART, walk_chain, .value = "elem", .next = "next"},
    {"Stack", SEQUENCE, walk_view, .store = "elems"},

    {"HashMap", MAP, walk_bins, "table", "contentSize tableSize", .next = "_next next",
     .numbers = "loadFactor", .capacity = CAPACITY_TABLE},
    {"HashSet", SEQUENCE, walk_bins, "table", "contentSize", .next = "_next",
     .only_with = "contentSize", .map = map_keys},
    {"HashSet", SEQUENCE, walk_slots, "table", "tableSize", .map = map_null_sentinel},
    {"LinkedHashMap", MAP, walk_chain, "firstEntry", "contentSize tableSize", .next = "later"},
    {"LinkedHashSet", SEQUENCE, walk_chain, "firstEntry", "contentSize tableSize", .next = "later",
     .map = map_keys},
    {"AnyRefMap", MAP, walk_any_ref_map, "_keys", "_size", .value = "_values"},
    {"LongMap", MAP, walk_long_map, "_keys", .value = "_values"},
    {"ListMap", MAP, walk_view, "elems", "siz", .map = map_entry_objects},
    {"Map$WithDefault", MAP, walk_view, .store = "underlying"},
    {"WeakHashMap", MAP, walk_view, .store = "underlying"},
    {"TreeMap$TreeMap*", .kind = MAP}, /* a range, by an Ordering that is code */
    {"TreeSet$TreeSet*", .kind = SEQUENCE},
    {"TreeMap", MAP, walk_view, .store = "tree"},
    {"TreeSet", SEQUENCE, walk_view, "tree", .map = map_keys},
    {"RedBlackTree$Tree", PART, walk_tree, "root", .size = "size"},
    {"*$Node", .kind = PART},
    {"*Entry", .kind = PART},
    {0},
};

static const struct layout CONCURRENT[] = {
    {"TrieMap", MAP, walk_view, .store = "root"},
    {"INodeBase", PART, walk_view, .store = "mainnode"},
    {"CNode", BRANCH, walk_children, .store = "array"},
    {"LNode", BRANCH, walk_view, .store = "listmap"},
    {"LNode", BRANCH, walk_view, "entries", .map = map_entry_objects},
    {"SNode", PART, walk_fields, "k", .value = "v"},
    {"TNode", PART, walk_fields, "k", .value = "v"},
    {0},
};
/* clang-format on */

const struct library SCALA_IMMUTABLE = {PACKAGE("scala.collection.immutable."),
                                        ".collection.immutable.", .layouts = IMMUTABLE};
const struct library SCALA_MUTABLE = {PACKAGE("scala.collection.mutable."), ".collection.mutable.",
                                      .layouts = MUTABLE};
const struct library SCALA_CONCURRENT = {PACKAGE("scala.collection.concurrent."),
                                         ".collection.concurrent.", .layouts = CONCURRENT};
