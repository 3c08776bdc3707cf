/* Walkers for collections that show another's entries: wrappers, key sets, reversed views,
 * sublists, sub-maps and multimaps.
 *
 * A sub-map stores only its bounds, so its entries are found by comparing keys as the program
 * would. That can be done for strings, boxes and enum constants in their natural order or its
 * reverse. In any other order, a bound can be placed only if it is itself one of the map's keys. */
#include "languages/java/collections/walk.h"

#include <math.h>
#include <string.h>

#define NULL_FIELD ((struct field){.target = NONE})

struct bound {
    bool exists;
    bool inclusive;
    bool met; /* as one of the keys */
    uint32_t key;
};

struct range {
    uint32_t map;
    int order; /* 1 if natural, -1 if its reverse, 0 if keys cannot be compared */
    struct bound low;
    struct bound high;
};

void map_keys(struct walk *walk, struct entry entry)
{
    add_element(walk->outer, entry_key(&entry));
}

void map_values(struct walk *walk, struct entry entry)
{
    add_element(walk->outer, entry_value(&entry));
}

void map_inverse(struct walk *walk, struct entry entry)
{
    add_pair(walk->outer, entry_value(&entry), entry_key(&entry));
}

/* Scala's pairs of numbers have fields of their own. */
void map_entry_objects(struct walk *walk, struct entry entry)
{
    static const char *const NAMES[] = {
        "key _1 _1$mcI$sp _1$mcJ$sp _1$mcD$sp _1$mcC$sp _1$mcZ$sp",
        "value _2 _2$mcI$sp _2$mcJ$sp _2$mcD$sp _2$mcC$sp _2$mcZ$sp"};
    struct field fields[2];
    read_fields(walk->inquiry->inspector, entry.value, NONE, 2, NAMES, fields);
    add_pair(walk->outer, fields[0], fields[1]);
}

/* As Double.compare: -0.0 is below 0.0, and NaN above everything. */
static int compare_reals(double a, double b)
{
    if (isnan(a) || isnan(b))
        return COMPARE(isnan(a) != 0, isnan(b) != 0);
    return a == b ? COMPARE(!signbit(a), !signbit(b)) : COMPARE(a, b);
}

/* The field by which an object is naturally ordered; it has no name if there is none. */
static struct field sort_key(struct walk *walk, uint32_t node)
{
    struct inspector *inspector = walk->inquiry->inspector;
    struct field field = NULL_FIELD;
    if (node >= UNRECORDED)
        return field;
    const char *name = heap_class_name(inspector->heap, node);
    if (java_box_width(name, strlen(name)))
        return field_of(walk, node, "value");
    inspect_declared_field(inspector, node, "java.lang.Enum", "ordinal", &field);
    return field;
}

/* In the map's order. If the heap does not tell, the walk becomes unsure. */
static int compare_keys(struct walk *walk, uint32_t a, uint32_t b)
{
    int sign = 0;
    if (a == b || (a < UNRECORDED && b < UNRECORDED &&
                   java_compare_strings(walk->inquiry->inspector, a, b, &sign)))
        return sign * walk->range->order;
    struct field first = sort_key(walk, a);
    struct field second = sort_key(walk, b);
    walk->inquiry->unsure |= !first.name || !second.name || first.type != second.type;
    sign = value_is(first.type, VALUE_REAL) ? compare_reals(field_real(&first), field_real(&second))
                                            : COMPARE(first.value, second.value);
    return sign * walk->range->order;
}

/* Where a key lies from a bound. Without an order, keys must be given in turn. */
static int place_of(struct walk *walk, uint32_t key, struct bound *bound)
{
    if (walk->range->order)
        return compare_keys(walk, key, bound->key);
    int place = key == bound->key ? 0 : bound->met ? 1 : -1;
    bound->met |= !place;
    return place;
}

bool is_below_range(struct walk *walk, uint32_t key)
{
    struct range *range = walk->range;
    return range && range->order && range->low.exists && place_of(walk, key, &range->low) < 0;
}

static void map_within_range(struct walk *walk, struct entry entry)
{
    struct bound *low = &walk->range->low;
    struct bound *high = &walk->range->high;
    bool too_low = low->exists && place_of(walk, entry.key, low) < !low->inclusive;
    walk->ended = high->exists && place_of(walk, entry.key, high) >= high->inclusive;
    if (!too_low && !walk->ended)
        add(walk->outer, entry);
}

static void walk_within(struct walk *walk, uint32_t node, struct range *range)
{
    if (!range) {
        walk_collection(walk, node);
        return;
    }
    struct walk inner = inner_walk(walk, map_within_range, true);
    inner.range = range;
    range->low.met = range->high.met = false;
    walk_collection(&inner, node);
}

static void walk_part_of(struct walk *walk, uint32_t node, struct range *range, uint64_t first,
                         uint64_t count, bool reversed)
{
    uint64_t skipped = skip(walk, count);
    uint64_t wanted = room_for(walk, count - skipped);
    SCOPED(entries_free)
    struct entries found = {.from = first + (reversed ? count - skipped - wanted : skipped),
                            .most = wanted,
                            .bookmarks = walk->entries->bookmarks};
    struct walk apart = {.inquiry = walk->inquiry, .entries = &found, .depth = walk->depth};
    if (wanted)
        walk_within(&apart, node, range);
    walk->entries->failed |= found.failed;
    /* A sublist is not told when its list shrinks. */
    walk->inquiry->unsure |= found.list.count < wanted && !found.failed;
    for (size_t i = 0; i < found.list.count && !is_over(walk); i++)
        add(walk, found.list.at[reversed ? found.list.count - 1 - i : i]);
}

void walk_stretch(struct walk *walk, uint32_t node, uint64_t first, uint64_t count, bool reversed)
{
    walk_part_of(walk, node, NULL, first, count, reversed);
}

void walk_backwards(struct walk *walk, uint32_t node)
{
    uint64_t size = 0;
    if (size_of(walk, node, &size))
        walk_stretch(walk, node, 0, size, true);
    else
        walk->inquiry->unsure = true;
}

void walk_view(struct walk *walk, const struct instance *instance)
{
    if (instance->layout->reversed || own_field(walk, instance, instance->layout->numbers).value)
        walk_backwards(walk, instance->store.target);
    else
        walk_collection(walk, instance->store.target);
}

void walk_slice(struct walk *walk, const struct instance *instance)
{
    int64_t first = instance->first.value;
    int64_t count = instance->end.name ? (int64_t)((uint64_t)instance->end.value - (uint64_t)first)
                                       : instance->size.value;
    if (first < 0 || count < 0)
        walk->inquiry->unsure = true;
    else
        walk_stretch(walk, instance->store.target, (uint64_t)first, (uint64_t)count, false);
}

static int order_of(struct walk *walk, const struct range *range)
{
    struct inspector *inspector = walk->inquiry->inspector;
    const struct heap *heap = inspector->heap;
    struct instance map;
    if (!open_instance(walk, range->map, &map) || !has_data(walk))
        return 0;
    uint32_t key = range->low.exists ? range->low.key : range->high.key;
    if (!java_is_a(heap, key, "java.lang.String") && !sort_key(walk, key).name)
        return 0;
    struct field comparator = own_field(walk, &map, "comparator");
    if (!comparator.value ||
        java_is_a(heap, comparator.target, "java.util.Comparators$NaturalOrderComparator"))
        return 1;
    return -java_is_a(heap, comparator.target, "java.util.Collections$ReverseComparator");
}

void walk_range(struct walk *walk, const struct instance *instance)
{
    enum { LOW, HIGH, FROM_START, TO_END, LOW_INCLUSIVE, HIGH_INCLUSIVE, DESCENDING, COUNT };
    static const char *const NAMES[COUNT] = {"lo",          "hi",          "fromStart",   "toEnd",
                                             "loInclusive", "hiInclusive", "isDescending"};
    struct field at[COUNT];
    read_fields(walk->inquiry->inspector, instance->node, instance->base, COUNT, NAMES, at);
    bool reversed = instance->layout->reversed || at[DESCENDING].value;
    struct range range = {.map = instance->store.target,
                          .low = {at[FROM_START].name ? !at[FROM_START].value : at[LOW].value != 0,
                                  at[LOW_INCLUSIVE].value != 0, .key = at[LOW].target},
                          .high = {at[TO_END].name ? !at[TO_END].value : at[HIGH].value != 0,
                                   at[HIGH_INCLUSIVE].value != 0, .key = at[HIGH].target}};
    if (!range.low.exists && !range.high.exists) {
        (reversed ? walk_backwards : walk_collection)(walk, range.map);
        return;
    }
    range.order = order_of(walk, &range);
    if (range.order && !reversed) {
        walk_within(walk, range.map, &range);
        return;
    }
    struct entries counted = {.from = UINT64_MAX};
    struct walk apart = {.inquiry = walk->inquiry, .entries = &counted, .depth = walk->depth};
    walk_within(&apart, range.map, &range);
    walk->inquiry->unsure |=
        !range.order && (range.low.met != range.low.exists || range.high.met != range.high.exists);
    walk_part_of(walk, range.map, &range, 0, counted.next_index, reversed);
}

/* An entry of one of the inner collections: a multimap's value, or a table's column and value. */
static void map_under_key(struct walk *walk, struct entry entry)
{
    const struct entry *outer = walk->context;
    struct entry cell = make_entry(entry_key(outer), entry_value(&entry));
    cell.column = entry.key;
    add(walk->outer, cell);
}

static void map_collections(struct walk *walk, struct entry entry)
{
    struct walk inner = inner_walk(walk->outer, map_under_key, false);
    inner.context = &entry;
    inner.depth = walk->depth;
    walk_piece(&inner, entry.value);
}

void walk_nested(struct walk *walk, const struct instance *instance)
{
    struct walk inner = inner_walk(walk, map_collections, true);
    walk_collection(&inner, instance->store.target);
}
