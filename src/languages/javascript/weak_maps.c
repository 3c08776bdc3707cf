/* A WeakMap's value lives while both the map and the key do, so letting go of either frees it. The
 * graph gives the value to the key, as DevTools does, which is right where one map has many keys.
 * Where one key is in many small maps, it is the maps that pile up, and so for naming, those values
 * are moved to the maps' tables. So is the value of a map with one entry, whose key cannot be what
 * piles up, unless that key has the value in a field too. */
#include "languages/javascript/javascript.h"

#include <string.h>

/* An object with private fields that were compiled away is in a map for each of them. */
#define FEWEST_MAPS 8

struct pair {
    uint32_t table;
    uint32_t key;
    uint32_t value;
    uint32_t entries; /* of the table */
};

struct table_reader {
    ARRAY(struct pair) pairs;
    struct pair next;
    size_t most; /* pairs, after which the table in hand is too large to matter */
    struct error *error;
    bool failed;
};

static void table_reader_free(struct table_reader *reader)
{
    array_free(&reader->pairs);
}

static bool is_half_of_pair(const struct field *field)
{
    return field->kind == FIELD_RUNTIME && strcmp(field->name, "WeakMap value") == 0;
}

/* For each entry, a table has weak edges to the key and the value, and then its half of the pair.
 */
static bool read_slot(void *context, const struct field *field)
{
    struct table_reader *reader = context;
    if (field->strength == WEAK) {
        reader->next.key = reader->next.value;
        reader->next.value = field->target;
    } else if (is_half_of_pair(field) && field->target == reader->next.value &&
               reader->next.key != NONE) {
        reader->failed = !array_push(&reader->pairs, reader->error, reader->next);
    }
    return !reader->failed && reader->pairs.count < reader->most;
}

static bool find_own_reference(void *context, const struct field *field)
{
    uint32_t *wanted = context;
    if (field->target == *wanted && field->strength == STRONG && !is_half_of_pair(field))
        *wanted = NONE;
    return *wanted != NONE;
}

static bool key_has_value(struct inspector *inspector, const struct pair *pair)
{
    uint32_t wanted = pair->value;
    inspect_fields(inspector, pair->key, find_own_reference, &wanted);
    return wanted == NONE;
}

static int ascending(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

bool js_move_weak_map_values(struct interpreter *interpreter, const u32_array *maps,
                             struct error *error)
{
    struct inspector *inspector = &interpreter->inspector;
    struct moved_edges *moved = &interpreter->moved;
    SCOPED(table_reader_free) struct table_reader reader = {.error = error};
    SCOPED(map_free) struct map maps_by_key = {0};
    for (size_t i = 0; i < maps->count && !reader.failed; i++) {
        size_t first = reader.pairs.count;
        reader.next = (struct pair){js_internal(inspector, maps->at[i], "table"), NONE, NONE, 0};
        reader.most = first + maps->count;
        inspect_fields(inspector, reader.next.table, read_slot, &reader);
        if (reader.pairs.count == reader.most)
            reader.pairs.count = first;
        for (size_t j = first; j < reader.pairs.count; j++) {
            struct pair *pair = &reader.pairs.at[j];
            uint32_t before = map_get(&maps_by_key, pair->key);
            pair->entries = (uint32_t)(reader.pairs.count - first);
            if (!map_put(&maps_by_key, pair->key, before == NONE ? 1 : before + 1, error))
                return false;
        }
    }
    for (size_t i = 0; i < reader.pairs.count && !reader.failed; i++) {
        const struct pair *pair = &reader.pairs.at[i];
        if (map_get(&maps_by_key, pair->key) < MAX(FEWEST_MAPS, pair->entries + 1) &&
            (pair->entries > 1 || key_has_value(inspector, pair)))
            continue;
        if ((!moved->ends.count &&
             !bitset_init(&moved->ends, graph_node_count(&inspector->heap->graph), error)) ||
            !array_push(&moved->taken, error, pair_key(pair->key, pair->value)) ||
            !array_push(&moved->given, error, pair_key(pair->table, pair->value)))
            return false;
        bitset_add(&moved->ends, pair->key);
        bitset_add(&moved->ends, pair->table);
    }
    array_sort(&moved->taken, ascending);
    array_sort(&moved->given, ascending);
    return !reader.failed;
}

struct broken_search {
    uint32_t node;
    struct map values; /* how many of the freed tables have each */
    u64_array *edges;
    struct error *error;
    bool failed;
};

static void broken_search_free(struct broken_search *search)
{
    map_free(&search->values);
}

static bool note_value(void *context, const struct field *field)
{
    struct broken_search *search = context;
    if (is_half_of_pair(field)) {
        uint32_t before = map_get(&search->values, field->target);
        search->failed = !map_put(&search->values, field->target, before == NONE ? 1 : before + 1,
                                  search->error);
    }
    return !search->failed;
}

static bool break_pair(void *context, const struct field *field)
{
    struct broken_search *search = context;
    uint32_t left = is_half_of_pair(field) ? map_get(&search->values, field->target) : NONE;
    if (left && left != NONE)
        search->failed =
            !map_put(&search->values, field->target, left - 1, search->error) ||
            !array_push(search->edges, search->error, pair_key(search->node, field->target));
    return !search->failed;
}

/* Newer snapshots do not give a table's keys, so those are found by their own half of the pair. */
bool js_add_broken_edges(struct interpreter *interpreter, const bitset *freed, u64_array *edges,
                         struct error *error)
{
    struct inspector *inspector = &interpreter->inspector;
    const struct heap *heap = inspector->heap;
    SCOPED(broken_search_free) struct broken_search search = {.edges = edges, .error = error};
    uint32_t weak_map = heap_type_named(heap, "WeakMap");
    for (uint32_t node = 0; node < heap->totals.object_count && !search.failed; node++)
        if (bitset_has(freed, node) && heap_type_of(heap, node) == weak_map)
            inspect_fields(inspector, js_internal(inspector, node, "table"), note_value, &search);
    for (search.node = 0;
         search.values.count && search.node < heap->totals.object_count && !search.failed;
         search.node++) {
        struct edge_range own = graph_edges(&heap->graph, search.node);
        while (own.begin < own.end && map_get(&search.values, *own.begin) == NONE)
            own.begin++;
        if (own.begin < own.end)
            inspect_fields(inspector, search.node, break_pair, &search);
    }
    return !search.failed;
}
