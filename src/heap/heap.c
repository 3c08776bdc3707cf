#include "heap/heap.h"

#include "base/quantity.h"
#include "base/text.h"
#include "heap/locality.h"

#include <inttypes.h>
#include <string.h>

/* In all the arrays that there are at once, edges apart. */
#define ROOM_FOR_OBJECT 32
#define ROOM_BESIDE_ARRAYS (32 * MIB)

/* The least that --memory takes. What fits in that is tried however little a container has left. */
#define LEAST_JUDGED (128 * MIB)

void heap_list_columns(struct heap *heap, struct columns *columns)
{
    columns_add_scalars(columns, &heap->totals);
    columns_add_scalars(columns, &heap->graph.root);
    columns_add(columns, &heap->graph.first_edge.low);
    columns_add(columns, &heap->graph.first_edge.carries);
    columns_add_packed(columns, &heap->graph.packed_first_edge);
    columns_add(columns, &heap->graph.targets);
    columns_add(columns, &heap->weak_edges);
    columns_add(columns, &heap->has_weak_edges);
    columns_add(columns, &heap->shape_of);
    columns_add_packed(columns, &heap->packed_shape_of);
    columns_add(columns, &heap->shapes);
    columns_add(columns, &heap->types);
    columns_add(columns, &heap->roots);
    columns_add(columns, &heap->threads);
    columns_add(columns, &heap->frames);
    columns_add(columns, &heap->sites);
    columns_add(columns, &heap->stacks);
    columns_add(columns, &heap->origins);
    columns_add(columns, &heap->pinned);
    columns_add(columns, &heap->samples);
    columns_add(columns, &heap->native_samples);
    columns_add(columns, &heap->facts);
    columns_add(columns, &heap->warnings);
    columns_add(columns, &heap->names.chars);
}

const struct site *heap_frame_site(const struct heap *heap, const struct frame *frame)
{
    const struct thread *thread = &heap->threads.at[frame->thread];
    uint32_t site =
        frame->depth < thread->depth ? heap->stacks.at[thread->first_site + frame->depth] : NONE;
    return site == NONE ? NULL : &heap->sites.at[site];
}

uint32_t heap_type_named(const struct heap *heap, const char *name)
{
    for (uint32_t type = 0; type < heap->types.count; type++)
        if (strcmp(heap_type_name(heap, type), name) == 0)
            return type;
    return NONE;
}

uint32_t heap_type_of_class_object(const struct heap *heap, uint32_t node)
{
    size_t type = FIRST_ROW(heap->types, struct type, node, node);
    return type < heap->types.count && heap->types.at[type].node == node ? (uint32_t)type : NONE;
}

uint32_t heap_thread_of_object(const struct heap *heap, uint32_t node)
{
    size_t thread = FIRST_ROW(heap->threads, struct thread, node, node);
    bool found = thread < heap->threads.count && heap->threads.at[thread].node == node;
    return found ? (uint32_t)thread : NONE;
}

struct weak_range heap_search_weak_edges(const struct heap *heap, uint32_t from)
{
    /* Nearly every source has one edge, so its rank among them says nearly where that is. */
    const struct bitset_word *last = array_end(&heap->has_weak_edges) - 1;
    size_t sources = last->before + (size_t)__builtin_popcount(last->bits);
    struct weak_edge *begin = heap->weak_edges.at + bitset_rank(&heap->has_weak_edges, from);
    struct array possible = {begin, .count = heap->weak_edges.count - sources};
    begin += array_lower_bound(&possible, sizeof *begin, offsetof(struct weak_edge, from), from);
    struct weak_range range = {begin, begin};
    while (range.end < array_end(&heap->weak_edges) && range.end->from == from)
        range.end++;
    return range;
}

size_t heap_first_root(const struct heap *heap, uint32_t holder)
{
    return FIRST_ROW(heap->roots, struct root, holder, holder);
}

size_t heap_first_root_to(const struct heap *heap, uint32_t holder, uint32_t node)
{
    size_t first = heap_first_root(heap, holder);
    struct array held = {heap->roots.at + first,
                         .count = heap_first_root(heap, holder + 1) - first};
    return first + array_lower_bound(&held, sizeof(struct root), offsetof(struct root, node), node);
}

const struct made_object *made_object_for(const made_objects *list, uint32_t node)
{
    size_t row = FIRST_ROW(*list, struct made_object, node, node);
    return row < list->count && list->at[row].node == node ? &list->at[row] : NULL;
}

size_t heap_first_frame(const struct heap *heap, uint32_t thread)
{
    return FIRST_ROW(heap->frames, struct frame, thread, thread);
}

const char *root_category_name(enum root_category category)
{
    static const char *const NAMES[ROOT_CATEGORY_COUNT] = {
        [ROOT_OTHER] = "unknown",
        [ROOT_CLASS] = "system-class",
        [ROOT_NATIVE_REFERENCE] = "native-reference",
        [ROOT_MONITOR] = "monitor",
        [ROOT_THREAD] = "thread",
        [ROOT_STACK_LOCAL] = "stack-local",
        [ROOT_NATIVE_LOCAL] = "native-local",
        [ROOT_VM_INTERNAL] = "vm-internal",
        [ROOT_GLOBAL] = "global",
        [ROOT_UNRETAINED] = "unretained",
        [ROOT_INFERRED] = "inferred",
    };
    return NAMES[category];
}

const char *root_kind_name(const struct heap *heap, const struct root *root)
{
    return root->kind_name ? heap_name(heap, root->kind_name) : root_category_name(root->category);
}

const char *strength_name(enum strength strength)
{
    static const char *const NAMES[STRENGTH_COUNT] = {
        [UNREACHABLE] = "unreachable",
        [PHANTOM] = "phantom",
        [FINALIZER] = "finalizer",
        [WEAK] = "weak",
        [SOFT] = "soft",
        [STRONG] = "strong",
    };
    return NAMES[strength];
}

PRINTF_LIKE(4, 0)
static bool intern_formatted(struct heap *heap, uint32_t *name, struct error *error,
                             const char *format, va_list arguments)
{
    SCOPED_TEXT struct text text = {0};
    text_vprintf(&text, format, arguments);
    return text_check(&text, error) && names_intern(&heap->names, text_string(&text), name, error);
}

bool heap_printf_name(struct heap *heap, uint32_t *name, struct error *error, const char *format,
                      ...)
{
    va_list arguments;
    va_start(arguments, format);
    bool interned = intern_formatted(heap, name, error, format, arguments);
    va_end(arguments);
    return interned;
}

bool heap_warn(struct heap *heap, struct error *error, const char *format, ...)
{
    uint32_t name = 0;
    va_list arguments;
    va_start(arguments, format);
    bool interned = intern_formatted(heap, &name, error, format, arguments);
    va_end(arguments);
    return interned && array_push(&heap->warnings, error, name);
}

static const struct fact *fact_named(const struct heap *heap, const char *key)
{
    for (size_t i = 0; i < heap->facts.count; i++)
        if (strcmp(heap_name(heap, heap->facts.at[i].key), key) == 0)
            return &heap->facts.at[i];
    return NULL;
}

bool heap_has_fact(const struct heap *heap, const char *key)
{
    return fact_named(heap, key);
}

uint64_t heap_fact_number(const struct heap *heap, const char *key)
{
    const struct fact *fact = fact_named(heap, key);
    return fact ? fact->number : 0;
}

bool heap_add_fact(struct heap *heap, const char *key, const char *text, uint64_t number,
                   struct error *error)
{
    struct fact fact = {.number = number};
    return names_intern(&heap->names, key, &fact.key, error) &&
           names_intern(&heap->names, text ? text : "", &fact.text, error) &&
           array_push(&heap->facts, error, fact);
}

static uint64_t room_for(uint64_t objects, uint64_t edges)
{
    return objects * ROOM_FOR_OBJECT + edges * sizeof(uint32_t);
}

bool heap_expect(uint64_t objects, uint64_t edges, struct error *error)
{
    return array_expect(room_for(objects, edges), error);
}

bool heap_check_locality(const struct heap *heap, uint64_t memory, struct error *error)
{
    uint64_t all = room_for(graph_node_count(&heap->graph), heap->graph.targets.count);
    if (all + ROOM_BESIDE_ARRAYS <= MAX(memory, LEAST_JUDGED))
        return true;
    uint64_t needed =
        (uint64_t)((double)all * graph_share_needed(&heap->graph)) + ROOM_BESIDE_ARRAYS;
    return needed <= MAX(memory, LEAST_JUDGED) ||
           fail_as(error, ERROR_MEMORY,
                   "%s: its objects refer to others all over the heap, so with %s of memory this "
                   "would take many times as long as usual; it needs --memory %" PRIu64 "M",
                   heap->source->name, readable_size(memory).text,
                   round_up(needed, ROOM_BESIDE_ARRAYS) / MIB);
}
