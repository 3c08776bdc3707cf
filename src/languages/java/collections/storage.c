/* Walkers for the usual ways to keep elements: fields, arrays, hash tables, lists and trees. */
#include "languages/bookmarks.h"
#include "languages/java/collections/walk.h"

#include <string.h>

/* In `info`, where a threaded tree marks the links that lead to a neighbour and not to a child. */
#define THREADED_LEFT (1U << 30)
#define THREADED_RIGHT (1U << 31)

enum { KEY, VALUE, NEXT, NODE_FIELDS };

static void read_node(struct walk *walk, uint32_t node, const struct layout *layout,
                      struct field fields[NODE_FIELDS])
{
    const char *const names[] = {layout->key ? layout->key : KEY_NAMES,
                                 layout->value ? layout->value : VALUE_NAMES, layout->next};
    read_fields(walk->inquiry->inspector, node, NONE, NODE_FIELDS, names, fields);
}

static bool has_bookmarks(const struct walk *walk)
{
    return !walk->filtered && !walk->shifted;
}

static uint64_t resume(struct walk *walk, uint32_t owner, uint64_t start)
{
    return has_bookmarks(walk) ? entries_resume(walk->entries, owner, start) : start;
}

static void mark(struct walk *walk, uint32_t owner, uint64_t place)
{
    if (has_bookmarks(walk))
        entries_mark(walk->entries, owner, place);
}

void walk_empty(struct walk *walk, const struct instance *instance)
{
    (void)walk;
    (void)instance;
}

static struct field next_listed(struct walk *walk, const struct instance *instance,
                                const char **names)
{
    struct field field = first_named(walk, instance, *names);
    *names += strcspn(*names, " ");
    *names += **names == ' ';
    return field;
}

void walk_fields(struct walk *walk, const struct instance *instance)
{
    const char *values = instance->layout->value;
    for (const char *keys = instance->layout->store; *keys;) {
        struct field key = next_listed(walk, instance, &keys);
        if (key.name && values)
            add_pair(walk, key, next_listed(walk, instance, &values));
        else if (key.name)
            add_element(walk, key);
    }
}

void walk_array(struct walk *walk, const struct instance *instance)
{
    struct array_info array = array_of(walk, instance->store.target);
    struct array_info values = array_of(walk, instance->value.target);
    uint64_t first = (uint64_t)instance->first.value;
    uint64_t count = instance->size.name ? (uint64_t)instance->size.value : array.length;
    if (instance->end.name && array.length)
        count = ((uint64_t)instance->end.value + array.length - first) % array.length;
    count = MIN(count, array.length);
    for (uint64_t i = skip(walk, count); i < count && !is_over(walk); i++) {
        struct field element = element_of(walk, &array, (first + i) % array.length);
        if (instance->value.name)
            add_pair(walk, element, element_of(walk, &values, i));
        else
            add_element(walk, element);
    }
}

void walk_slots(struct walk *walk, const struct instance *instance)
{
    struct array_info array = array_of(walk, instance->store.target);
    for (uint64_t i = 0; i < array.length && !is_over(walk); i++) {
        struct field slot =
            element_of(walk, &array, ((uint64_t)instance->first.value + i) % array.length);
        if (slot.value)
            add_element(walk, slot);
    }
}

void walk_pairs(struct walk *walk, const struct instance *instance)
{
    struct array_info array = array_of(walk, instance->store.target);
    uint64_t count =
        MIN(array.length / 2, instance->size.name ? (uint64_t)instance->size.value : UINT64_MAX);
    for (uint64_t i = skip(walk, count); i < count && !is_over(walk); i++)
        add_pair(walk, element_of(walk, &array, 2 * i), element_of(walk, &array, 2 * i + 1));
}

void walk_children(struct walk *walk, const struct instance *instance)
{
    struct array_info array = array_of(walk, instance->store.target);
    for (uint64_t i = 0; i < array.length && !is_over(walk); i++) {
        struct field child = element_of(walk, &array, i);
        if (child.value)
            walk_piece(walk, child.target);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): a table is forwarded only once */
static void walk_bin(struct walk *walk, const struct layout *layout, const struct array_info *table,
                     uint64_t index, bool may_forward)
{
    uint32_t node = element_of(walk, table, index).target;
    if (node == NONE || class_ends_with(walk, node, "$ReservationNode"))
        return;
    if (class_ends_with(walk, node, "$ForwardingNode")) {
        struct array_info larger = array_of(walk, field_of(walk, node, "nextTable").target);
        for (uint64_t half = 0; may_forward && half < 2; half++)
            walk_bin(walk, layout, &larger, index + half * table->length, false);
        return;
    }
    if (class_ends_with(walk, node, "$TreeBin"))
        node = field_of(walk, node, "first").target;
    while (node != NONE && take_step(walk)) {
        struct field fields[NODE_FIELDS];
        read_node(walk, node, layout, fields);
        add_pair(walk, fields[KEY], fields[VALUE]);
        /* A weak entry that ends its bin may have only the `next` of java.lang.ref.Reference. */
        bool is_references = fields[KEY].name && strcmp(fields[KEY].name, "referent") == 0 &&
                             fields[KEY].declared_in == fields[NEXT].declared_in;
        node = is_references ? NONE : fields[NEXT].target;
    }
}

static void walk_table(struct walk *walk, const struct layout *layout, uint32_t owner,
                       uint32_t table_node)
{
    struct array_info table = array_of(walk, table_node);
    for (uint64_t i = resume(walk, owner, 0); i < table.length && !is_over(walk); i++) {
        mark(walk, owner, i);
        walk_bin(walk, layout, &table, i, true);
    }
}

void walk_bins(struct walk *walk, const struct instance *instance)
{
    walk_table(walk, instance->layout, instance->node, instance->store.target);
}

void walk_segments(struct walk *walk, const struct instance *instance)
{
    struct array_info segments = array_of(walk, instance->store.target);
    for (uint64_t i = 0; i < segments.length && take_step(walk); i++) {
        uint32_t segment = element_of(walk, &segments, i).target;
        uint32_t table = field_of(walk, segment, "table").target;
        if (class_ends_with(walk, table, ".AtomicReferenceArray"))
            table = field_of(walk, table, "array").target;
        walk_table(walk, instance->layout, segment, table);
    }
}

/* Long lists have no counter, and must be walked to be counted. While each link refers to just one
 * other link and one element of the same class as `element`, the graph tells which is which, and
 * the file need not be read. Returns the first link of which that is not so. */
static uint32_t walk_uniform_links(struct walk *walk, uint32_t previous, uint32_t link,
                                   uint32_t element)
{
    const struct heap *heap = walk->inquiry->inspector->heap;
    if (element == NONE || walk->entries->from != UINT64_MAX || walk->filtered)
        return link;
    uint32_t link_type = heap_type_of(heap, previous);
    uint32_t element_type = heap_type_of(heap, element);
    uint32_t family = heap->types.at[link_type].super;
    /* The end of a list of lists looks like an element. */
    if (element_type == link_type || (family != NONE && heap->types.at[family].super != NONE &&
                                      family == heap->types.at[element_type].super))
        return link;
    for (uint32_t left = heap->totals.object_count;
         link != NONE && heap_type_of(heap, link) == link_type; left--) {
        struct edge_range edges = java_field_edges(heap, link);
        if (edges.end - edges.begin != 2)
            break;
        bool next_is_first = heap_type_of(heap, edges.begin[0]) == link_type;
        uint32_t next = edges.begin[!next_is_first];
        if (heap_type_of(heap, edges.begin[next_is_first]) != element_type ||
            heap_type_of(heap, next) != link_type || next == link)
            break;
        if (!left) {
            walk->inquiry->steps_left = 0;
            break;
        }
        skip(walk, 1);
        link = next;
    }
    return link;
}

/* A list ends at null, at its header if it is a ring, or at an object that has no link. */
void walk_chain(struct walk *walk, const struct instance *instance)
{
    const struct layout *layout = instance->layout;
    bool is_ring = layout->store && is_named(instance->store.name, "header voidLink");
    uint32_t header = is_ring ? instance->store.target : NONE;
    uint32_t link = is_ring         ? field_of(walk, header, layout->next).target
                    : layout->store ? instance->store.target
                                    : instance->node;
    for (link = (uint32_t)resume(walk, instance->node, link);
         link != NONE && link != header && take_step(walk);) {
        struct field fields[NODE_FIELDS];
        read_node(walk, link, layout, fields);
        if (!fields[NEXT].name || fields[NEXT].target == link)
            break;
        mark(walk, instance->node, link);
        add_pair(walk, fields[KEY], fields[VALUE]);
        link = fields[KEY].name || is_ring
                   ? fields[NEXT].target
                   : walk_uniform_links(walk, link, fields[NEXT].target, fields[VALUE].target);
    }
}

/* A node without an item is a sentinel, was taken, or stands for a waiting consumer. */
void walk_queue(struct walk *walk, const struct instance *instance)
{
    static const char *const NAMES[] = {"item", "next", "isData"};
    uint32_t link = instance->store.target;
    for (uint32_t before = NONE; (before = field_of(walk, link, "prev").target) != NONE &&
                                 before != link && take_step(walk);)
        link = before;
    while (link != NONE && take_step(walk)) {
        struct field fields[COUNT_OF(NAMES)];
        read_fields(walk->inquiry->inspector, link, NONE, COUNT_OF(NAMES), NAMES, fields);
        bool has_item =
            fields[0].value && fields[0].target != link && (!fields[2].name || fields[2].value);
        if (has_item)
            add_element(walk, fields[0]);
        if (fields[1].target == link)
            break;
        link = walk_uniform_links(walk, link, fields[1].target, has_item ? fields[0].target : NONE);
    }
}

void walk_tree(struct walk *walk, const struct instance *instance)
{
    static const char *const NAMES[] = {KEY_NAMES, VALUE_NAMES, "left _left", "right _right",
                                        "info"};
    struct {
        struct entry entry;
        uint32_t right;
    } above[2 * 32]; /* a red-black tree is at most twice as deep as a perfect one */
    size_t depth = 0;
    for (uint32_t node = instance->store.target; !is_over(walk); node = above[depth].right) {
        while (node != NONE && depth < COUNT_OF(above) && take_step(walk)) {
            struct field fields[COUNT_OF(NAMES)];
            read_fields(walk->inquiry->inspector, node, NONE, COUNT_OF(NAMES), NAMES, fields);
            uint32_t info = (uint32_t)fields[4].value;
            node = info & THREADED_RIGHT ? NONE : fields[3].target;
            if (is_below_range(walk, fields[KEY].target))
                continue;
            above[depth].entry = make_entry(fields[KEY], fields[VALUE]);
            above[depth++].right = node;
            node = info & THREADED_LEFT ? NONE : fields[2].target;
        }
        if (!depth || is_over(walk))
            break;
        add(walk, above[--depth].entry);
    }
}
