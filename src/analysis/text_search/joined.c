#include "analysis/text_search/joined.h"

enum { UNKNOWN, PENDING, KNOWN };

static const struct overlap EMPTY = {.inside = UINT32_MAX, .state = KNOWN};
static const struct overlap UNREADABLE = {.length = WINDOW, .state = KNOWN};

void joined_strings_free(struct joined_strings *strings)
{
    array_free(&strings->list);
    array_free(&strings->members);
    array_free(&strings->overlaps);
}

bool joined_strings_list(struct joined_strings *strings, struct interpreter *interpreter,
                         const u8_array *forms, struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    const struct text_rules *rules = interpreter->language->texts;
    if (!rules || !rules->find_halves)
        return true;
    if (!bitset_init(&strings->members, graph_node_count(&heap->graph), error))
        return false;
    for (uint32_t node = 0; node < heap->totals.object_count; node++) {
        if (forms->at[heap_type_of(heap, node)] != TEXT_JOINED)
            continue;
        struct joined_string string = {node, {NONE, NONE}};
        rules->find_halves(&interpreter->inspector, node, string.halves);
        bitset_add(&strings->members, node);
        for (size_t i = 0; i < 2; i++)
            if (string.halves[i] != NONE)
                bitset_add(&strings->members, string.halves[i]);
        if (!array_push(&strings->list, error, string))
            return false;
    }
    size_t count = bitset_count(&strings->members);
    return array_resize(&strings->overlaps, count, error);
}

struct overlap find_overlap(const struct pattern *pattern, const struct text *text, bool is_whole)
{
    const uint8_t *bytes = (const uint8_t *)text_string(text);
    size_t length = text->chars.count;
    struct pattern window = *pattern;
    window.size = MIN(window.size, WINDOW);
    struct overlap overlap = {.length = (uint8_t)(is_whole ? MIN(length, WINDOW) : WINDOW),
                              .is_found = pattern_find(&window, bytes, length) != NOT_FOUND,
                              .state = KNOWN};
    for (size_t k = 1; k < window.size; k++) {
        size_t after = window.size - k;
        if (is_whole && length >= k && pattern_has_at(&window, 0, bytes + length - k, k))
            overlap.ends |= 1U << k;
        if (length >= after && pattern_has_at(&window, k, bytes, after))
            overlap.begins |= 1U << k;
        if (is_whole && length < after && pattern_has_at(&window, k, bytes, length))
            overlap.inside |= 1U << k;
    }
    return overlap;
}

static struct overlap join(struct overlap a, struct overlap b)
{
    return (struct overlap){.ends = b.ends | (uint32_t)((uint64_t)(a.ends & b.inside) << b.length),
                            .begins =
                                a.begins | (a.inside & (uint32_t)((uint64_t)b.begins >> a.length)),
                            .inside = a.inside & (uint32_t)((uint64_t)b.inside >> a.length),
                            .length = (uint8_t)MIN(a.length + b.length, WINDOW),
                            .is_found = a.is_found || b.is_found || a.ends & b.begins,
                            .state = KNOWN};
}

/* A half that is still pending is part of a cycle, which only a damaged file has. */
static struct overlap half_of(const struct joined_strings *strings, uint32_t node)
{
    const struct overlap *overlap = node == NONE ? &EMPTY : overlap_of(strings, node);
    return overlap->state == KNOWN ? *overlap : UNREADABLE;
}

/* NONE unless the node is a joined string that has not been begun. */
static uint32_t index_to_visit(const struct joined_strings *strings, uint32_t node)
{
    if (node == NONE || overlap_of(strings, node)->state != UNKNOWN)
        return NONE;
    size_t index = FIRST_ROW(strings->list, struct joined_string, node, node);
    return index < strings->list.count && strings->list.at[index].node == node ? (uint32_t)index
                                                                               : NONE;
}

bool joined_strings_combine(struct joined_strings *strings, struct error *error)
{
    SCOPED_ARRAY u32_array stack = {0};
    for (uint32_t first = 0; first < strings->list.count; first++) {
        if (overlap_of(strings, strings->list.at[first].node)->state == UNKNOWN &&
            !array_push(&stack, error, first))
            return false;
        while (stack.count) {
            const struct joined_string *string = &strings->list.at[stack.at[stack.count - 1]];
            struct overlap *overlap = overlap_of(strings, string->node);
            overlap->state = PENDING;
            uint32_t next = index_to_visit(strings, string->halves[0]);
            next = next != NONE ? next : index_to_visit(strings, string->halves[1]);
            if (next != NONE) {
                if (!array_push(&stack, error, next))
                    return false;
                continue;
            }
            *overlap =
                join(half_of(strings, string->halves[0]), half_of(strings, string->halves[1]));
            stack.count--;
        }
    }
    return true;
}
