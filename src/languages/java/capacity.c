#include "languages/java/capacity.h"

#include "languages/java/java.h"

#include <string.h>

#define USUAL_LOAD_FACTOR 0.75F
#define SHORTEST_OLD_DEQUE 8
#define SHORTEST_IDENTITY_TABLE 8
#define TOO_MANY_SLOTS ((uint64_t)1 << 32)

enum storage {
    STORAGE_LIST,     /* a slot for each element */
    STORAGE_HEAP,     /* the same, and at least one */
    STORAGE_RING,     /* and one to spare; it has no size field */
    STORAGE_OLD_RING, /* the same, in a power of two */
    STORAGE_BUCKETS,  /* as many as the load factor asks for */
    STORAGE_TABLE,    /* the same, in a power of two */
    STORAGE_STRIPED,  /* a table that grows on reaching its load, with its size spread over cells */
    STORAGE_PAIRS,    /* a power of two, with keys beside values, at most two thirds full */
    STORAGE_EXACT,    /* an array without spare slots; it has no size field */
    STORAGE_FIXED,    /* links, or an array that cannot be cut */
};

struct recipe {
    const char *class_name;
    const char *size;
    const char *store;
    enum storage storage;
};

static const struct recipe RECIPES[] = {
    {"java.util.ArrayList", "size", "elementData", STORAGE_LIST},
    {"java.util.Vector", "elementCount", "elementData", STORAGE_LIST},
    {"java.util.PriorityQueue", "size", "queue", STORAGE_HEAP},
    {"java.util.concurrent.PriorityBlockingQueue", "size", "queue", STORAGE_HEAP},
    {"java.util.ArrayDeque", "", "elements", STORAGE_RING},
    {"java.util.Hashtable", "count", "table", STORAGE_BUCKETS},
    {"java.util.HashMap", "size", "table", STORAGE_TABLE},
    {"java.util.WeakHashMap", "size", "table", STORAGE_TABLE},
    {"java.util.concurrent.ConcurrentHashMap", "baseCount", "table", STORAGE_STRIPED},
    {"java.util.IdentityHashMap", "size", "table", STORAGE_PAIRS},
    {"java.util.concurrent.CopyOnWriteArrayList", "", "array", STORAGE_EXACT},
    {"java.util.LinkedList", "size", "first", STORAGE_FIXED},
    {"java.util.TreeMap", "size", "root", STORAGE_FIXED},
    {"java.util.EnumMap", "size", "vals", STORAGE_FIXED},
};

/* Up to JDK 8, which had a constant for its least length. */
static const struct recipe OLD_DEQUE = {"java.util.ArrayDeque", "", "elements", STORAGE_OLD_RING};

static bool is_wrapper(const char *name)
{
    static const char *const PREFIXES[] = {
        "java.util.HashSet",
        "java.util.LinkedHashSet",
        "java.util.TreeSet",
        "java.util.Collections$Checked",
        "java.util.Collections$SetFromMap",
        "java.util.Collections$Synchronized",
        "java.util.Collections$Unmodifiable",
        "java.util.concurrent.ConcurrentHashMap$KeySetView",
        "java.util.concurrent.CopyOnWriteArraySet",
    };
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++)
        if (starts_with(name, PREFIXES[i]))
            return true;
    return false;
}

static const struct recipe *recipe_of(struct inspector *inspector, uint32_t type)
{
    const struct heap *heap = inspector->heap;
    struct field field;
    for (const struct recipe *recipe = RECIPES; recipe < RECIPES + COUNT_OF(RECIPES); recipe++)
        if (strcmp(heap_type_name(heap, type), recipe->class_name) == 0)
            return recipe->storage == STORAGE_RING &&
                           inspect_field(inspector, heap->types.at[type].node,
                                         "MIN_INITIAL_CAPACITY", &field)
                       ? &OLD_DEQUE
                       : recipe;
    return NULL;
}

struct waste_class java_classify_collection(struct interpreter *interpreter, uint32_t type)
{
    const struct heap *heap = interpreter->inspector.heap;
    const char *name = heap_type_name(heap, type);
    if (interpreter->roles.at[type] != ROLE_COLLECTION)
        return (struct waste_class){0};
    if (is_wrapper(name))
        return (struct waste_class){.trait = TRAIT_WRAPPER, .only_stores = true};
    /* Any other subclass may have state of its own, as Properties has its defaults. */
    bool plain_subclass =
        strcmp(name, "java.util.LinkedHashMap") == 0 || strcmp(name, "java.util.Stack") == 0;
    for (uint32_t base = type; base != NONE; base = heap->types.at[base].super) {
        const struct recipe *recipe = recipe_of(&interpreter->inspector, base);
        if (recipe)
            return (struct waste_class){.trait = TRAIT_COLLECTION,
                                        .only_stores = base == type || plain_subclass,
                                        .recipe = recipe,
                                        .base = base};
    }
    return (struct waste_class){0};
}

struct members {
    const struct waste_class *class;
    int64_t size; /* negative if unknown */
    uint32_t store;
    float load_factor;
    bool has_cells;
};

static bool read_member(void *context, const struct field *field)
{
    struct members *members = context;
    const struct recipe *recipe = members->class->recipe;
    if (field->kind != FIELD_INSTANCE || field->declared_in != members->class->base)
        return true;
    if (field->type == VALUE_FLOAT && strcmp(field->name, "loadFactor") == 0) {
        members->load_factor = (float)field_real(field);
    } else if (field->type != VALUE_REFERENCE) {
        members->size = strcmp(field->name, recipe->size) == 0 ? field->value : members->size;
    } else if (field->target == NONE) {
        return true;
    } else if (strcmp(field->name, recipe->store) == 0 ||
               /* Android's list, before it took OpenJDK's. */
               (recipe->storage == STORAGE_LIST && strcmp(field->name, "array") == 0)) {
        members->store = field->target;
    } else if (recipe->storage == STORAGE_STRIPED) {
        members->has_cells |=
            strcmp(field->name, "counterCells") == 0 || strcmp(field->name, "segments") == 0;
    }
    return true;
}

/* An array's edges are its elements that are not null, and perhaps its class. */
static uint64_t filled_slots(const struct heap *heap, uint32_t array)
{
    struct edge_range edges = graph_edges(&heap->graph, array);
    uint32_t class = heap->types.at[heap_type_of(heap, array)].node;
    return (uint64_t)(edges.end - edges.begin) -
           (edges.begin < edges.end && edges.end[-1] == class);
}

static uint64_t power_of_two_from(uint64_t least)
{
    uint64_t power = 1;
    while (power < MIN(least, TOO_MANY_SLOTS))
        power *= 2;
    return power;
}

static uint64_t buckets_for(uint64_t size, float load_factor)
{
    double exact = load_factor > 0 ? (double)size / load_factor : (double)TOO_MANY_SLOTS;
    uint64_t whole = (uint64_t)MIN(exact, (double)TOO_MANY_SLOTS);
    return MAX(whole + ((double)whole < exact), 1);
}

static uint64_t slots_needed(enum storage storage, uint64_t size, float load_factor)
{
    switch (storage) {
    case STORAGE_LIST:
        return size;
    case STORAGE_HEAP:
        return MAX(size, 1);
    case STORAGE_RING:
        return size + 1;
    case STORAGE_OLD_RING:
        return power_of_two_from(MAX(size + 1, SHORTEST_OLD_DEQUE));
    case STORAGE_BUCKETS:
        return buckets_for(size, load_factor);
    case STORAGE_TABLE:
        return power_of_two_from(buckets_for(size, load_factor));
    case STORAGE_STRIPED:
        return power_of_two_from(size + size / 3 + 1);
    case STORAGE_PAIRS:
        return power_of_two_from(MAX(3 * size, SHORTEST_IDENTITY_TABLE));
    default:
        return TOO_MANY_SLOTS;
    }
}

struct occupancy java_measure_collection(struct interpreter *interpreter, uint32_t node,
                                         const struct waste_class *class)
{
    struct inspector *inspector = &interpreter->inspector;
    const struct heap *heap = inspector->heap;
    enum storage storage = ((const struct recipe *)class->recipe)->storage;
    struct members members = {class, .size = -1, .store = NONE, .load_factor = USUAL_LOAD_FACTOR};
    inspect_fields(inspector, node, read_member, &members);
    bool is_array = members.store != NONE &&
                    heap->types.at[heap_type_of(heap, members.store)].kind == TYPE_OBJECT_ARRAY;
    uint64_t filled = is_array ? filled_slots(heap, members.store) : members.store != NONE;

    struct array_info array;
    if (members.has_cells) {
        struct collection collection = java_describe_collection(interpreter, node, false);
        members.size = collection.size_known ? (int64_t)collection.size : -1;
    } else if (is_array && (storage == STORAGE_RING || storage == STORAGE_OLD_RING)) {
        members.size = (int64_t)filled;
    } else if (is_array && storage == STORAGE_EXACT && !filled &&
               inspect_array(inspector, members.store, &array)) {
        members.size = (int64_t)array.length;
    }
    if (members.size < 0 || (uint64_t)members.size >= TOO_MANY_SLOTS)
        return (struct occupancy){.fill = FILL_UNKNOWN, .array = NONE};
    if (!members.size && filled)
        return (struct occupancy){.fill = FILL_CONTRADICTORY, .array = NONE};
    return (struct occupancy){members.size ? FILL_SOME : FILL_EMPTY,
                              is_array ? members.store : NONE,
                              slots_needed(storage, (uint64_t)members.size, members.load_factor)};
}
