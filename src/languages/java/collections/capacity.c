/* How full a collection is, and how long an array it needs for what it holds. */
#include "languages/java/collections/walk.h"
#include "languages/waste_rules.h"

#include <string.h>

#define USUAL_LOAD_FACTOR 0.75F
#define SHORTEST_OLD_DEQUE 8
#define SHORTEST_IDENTITY_TABLE 8
#define TOO_MANY_SLOTS ((uint64_t)1 << 32)

/* Up to JDK 8, which had a constant for its least length. */
static const struct layout OLD_DEQUE = {.store = "elements", .capacity = CAPACITY_OLD_RING};

struct waste_class java_classify_collection(struct interpreter *interpreter, uint32_t type)
{
    const struct heap *heap = interpreter->inspector.heap;
    struct layout_search search = {.type = type, .base = type};
    if (interpreter->roles.at[type] != ROLE_COLLECTION || !next_layout(heap, &search))
        return (struct waste_class){0};
    /* Any other subclass may have state of its own, as Properties has its defaults. */
    bool only_stores = search.layout->only_stores ? search.base == type
                                                  : search.layout->capacity && search.type == type;
    if (search.layout->walk == walk_view && only_stores)
        return (struct waste_class){.trait = TRAIT_WRAPPER, .only_stores = true};
    while (!search.layout->capacity)
        if (!next_layout(heap, &search))
            return (struct waste_class){0};
    struct field constant;
    bool is_old = search.layout->capacity == CAPACITY_RING &&
                  inspect_field(&interpreter->inspector, heap->types.at[search.type].node,
                                "MIN_INITIAL_CAPACITY", &constant);
    return (struct waste_class){.trait = TRAIT_COLLECTION,
                                .only_stores = only_stores,
                                .recipe = is_old ? &OLD_DEQUE : search.layout,
                                .base = search.type};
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

static uint64_t slots_needed(enum capacity capacity, uint64_t size, float load_factor)
{
    switch (capacity) {
    case CAPACITY_LIST:
        return size;
    case CAPACITY_HEAP:
        return MAX(size, 1);
    case CAPACITY_RING:
        return size + 1;
    case CAPACITY_OLD_RING:
        return power_of_two_from(MAX(size + 1, SHORTEST_OLD_DEQUE));
    case CAPACITY_BUCKETS:
        return buckets_for(size, load_factor);
    case CAPACITY_TABLE:
        return power_of_two_from(buckets_for(size, load_factor));
    case CAPACITY_STRIPED:
        return power_of_two_from(size + size / 3 + 1);
    case CAPACITY_PAIRS:
        return power_of_two_from(MAX(3 * size, SHORTEST_IDENTITY_TABLE));
    case CAPACITY_OPEN:
        return power_of_two_from(MAX(buckets_for(size, load_factor), MAX(size + 1, 2))) + 1;
    default:
        return TOO_MANY_SLOTS;
    }
}

static enum type_kind kind_of(const struct heap *heap, uint32_t node)
{
    return node == NONE ? TYPE_INSTANCE : heap->types.at[heap_type_of(heap, node)].kind;
}

static struct slots slots_in(struct inspector *inspector, uint32_t node)
{
    const struct heap *heap = inspector->heap;
    struct array_info array;
    if (kind_of(heap, node) == TYPE_OBJECT_ARRAY)
        return (struct slots){node, heap->totals.arrays.reference_size};
    return kind_of(heap, node) == TYPE_PRIMITIVE_ARRAY && inspect_array(inspector, node, &array)
               ? (struct slots){node, array.element_size}
               : NO_SLOTS;
}

struct occupancy java_measure_collection(struct interpreter *interpreter, uint32_t node,
                                         const struct waste_class *class)
{
    enum { STORE, VALUES, SIZE, LOAD_FACTOR, CELLS, COUNT };
    struct inspector *inspector = &interpreter->inspector;
    const struct layout *layout = class->recipe;
    bool is_striped = layout->capacity == CAPACITY_STRIPED;
    bool is_hashed = layout->capacity >= CAPACITY_BUCKETS && layout->capacity <= CAPACITY_OPEN;
    const char *const names[COUNT] = {layout->store, layout->next ? NULL : layout->value,
                                      layout->size, is_hashed ? "loadFactor f" : NULL,
                                      is_striped ? "counterCells segments" : NULL};
    struct field at[COUNT];
    read_fields(inspector, node, class->base, COUNT, names, at);
    uint32_t store = at[STORE].target;
    struct edge_range filled = {0};
    if (kind_of(inspector->heap, store) == TYPE_OBJECT_ARRAY)
        filled = java_field_edges(inspector->heap, store);
    bool has_elements = filled.begin != filled.end ||
                        (store != NONE && kind_of(inspector->heap, store) == TYPE_INSTANCE);

    struct collection counted = {.size_known = at[SIZE].name, .size = (uint64_t)at[SIZE].value};
    if (layout->capacity == CAPACITY_RING || layout->capacity == CAPACITY_OLD_RING)
        counted = (struct collection){.size_known = store != NONE,
                                      .size = (uint64_t)(filled.end - filled.begin)};
    else if (at[CELLS].value || (!layout->size && !has_elements))
        counted = java_describe_collection(interpreter, node, false);
    if (!counted.size_known || counted.size >= TOO_MANY_SLOTS)
        return UNMEASURED(FILL_UNKNOWN);
    if (!counted.size && has_elements)
        return UNMEASURED(FILL_CONTRADICTORY);
    bool has_factor = value_is(at[LOAD_FACTOR].type, VALUE_REAL);
    return (struct occupancy){
        counted.size ? FILL_SOME : FILL_EMPTY, slots_in(inspector, store),
        slots_in(inspector, at[VALUES].target),
        slots_needed(layout->capacity, counted.size,
                     has_factor ? (float)field_real(&at[LOAD_FACTOR]) : USUAL_LOAD_FACTOR)};
}
