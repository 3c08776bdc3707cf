/* Clojure's persistent collections. Lazy sequences have no row, since their ends are not made yet.
 */
#include "languages/java/collections/walk.h"

#define VECTOR_BITS 5
#define VECTOR_WIDTH 32
#define LARGEST_SHIFT 30

/* A trie of full leaves, and a tail with the last 1 to 32 elements. */
static void walk_vector(struct walk *walk, const struct instance *instance)
{
    uint32_t count = (uint32_t)instance->size.value;
    uint32_t in_trie = count ? (count - 1) / VECTOR_WIDTH * VECTOR_WIDTH : 0;
    int64_t top_shift = MIN(own_field(walk, instance, "shift").value, LARGEST_SHIFT);
    struct array_info leaf = {0};
    for (uint32_t i = (uint32_t)skip(walk, count); i < count && !is_over(walk); i++) {
        if (i >= in_trie) {
            leaf = array_of(walk, instance->value.target);
        } else if (!leaf.length || i % VECTOR_WIDTH == 0) {
            leaf = array_of(walk, field_of(walk, instance->store.target, "array").target);
            for (int64_t shift = top_shift; shift > 0; shift -= VECTOR_BITS) {
                uint32_t node = element_of(walk, &leaf, (i >> shift) % VECTOR_WIDTH).target;
                leaf = array_of(walk, field_of(walk, node, "array").target);
            }
        }
        walk->inquiry->unsure |= !leaf.length;
        add_element(walk, element_of(walk, &leaf, i % VECTOR_WIDTH));
    }
}

static void walk_hash_map(struct walk *walk, const struct instance *instance)
{
    if (own_field(walk, instance, "hasNull").value)
        add_pair(walk, (struct field){.target = NONE}, instance->value);
    if (instance->store.value)
        walk_piece(walk, instance->store.target);
}

/* Keys and values in turn. Beside a null key is a child, or nothing. */
static void walk_trie_node(struct walk *walk, const struct instance *instance)
{
    struct array_info array = array_of(walk, instance->store.target);
    for (uint64_t i = 0; i < array.length && !is_over(walk); i += 2) {
        struct field key = element_of(walk, &array, i);
        struct field value = element_of(walk, &array, i + 1);
        if (key.value)
            add_pair(walk, key, value);
        else if (value.value)
            walk_piece(walk, value.target);
    }
}

/* The rest of a vector, from a leaf's first index and an offset in that leaf. */
static void walk_vector_seq(struct walk *walk, const struct instance *instance)
{
    uint64_t size = 0;
    uint64_t first = (uint64_t)(uint32_t)instance->first.value +
                     (uint32_t)own_field(walk, instance, "offset").value;
    if (size_of(walk, instance->store.target, &size) && first <= size)
        walk_stretch(walk, instance->store.target, first, size - first, false);
    else
        walk->inquiry->unsure = true;
}

/* A sequence at the front and a vector at the rear, either of which may be null. */
static void walk_front_and_rear(struct walk *walk, const struct instance *instance)
{
    if (instance->store.value)
        walk_piece(walk, instance->store.target);
    if (instance->value.value)
        walk_piece(walk, instance->value.target);
}

/* clang-format off */
static const struct layout LAYOUTS[] = {
    {"PersistentVector", SEQUENCE, walk_vector, "root", "cnt", .value = "tail", .numbers = "shift"},
    {"PersistentVector$Node", .kind = BRANCH},
    {"PersistentVector$ChunkedSeq", SLICE, walk_vector_seq, "vec", .first = "i",
     .numbers = "offset"},
    {"APersistentVector$SubVector", SLICE, walk_slice, "v", .first = "start", .end = "end"},
    {"PersistentList", SEQUENCE, walk_chain, .size = "_count", .value = "_first", .next = "_rest"},
    {"PersistentList$EmptyList", SEQUENCE, .walk = walk_empty},
    {"PersistentQueue", SEQUENCE, walk_front_and_rear, "f", "cnt", .value = "r"},
    {"PersistentArrayMap", MAP, walk_pairs, .store = "array"},
    {"PersistentHashMap", MAP, walk_hash_map, "root", "count", .value = "nullValue",
     .numbers = "hasNull"},
    {"PersistentHashMap$ArrayNode", BRANCH, walk_children, .store = "array"},
    {"PersistentHashMap$*Node", BRANCH, walk_trie_node, .store = "array"},
    {"PersistentTreeMap", MAP, walk_tree, "tree", .size = "_count"},
    {"PersistentTreeMap$Node", .kind = PART},
    {"APersistentSet", SEQUENCE, walk_view, "impl", .map = map_keys},
    {0},
};
/* clang-format on */

const struct library CLOJURE = {PACKAGE("clojure.lang."), "clojure.lang.", .layouts = LAYOUTS};
