/* Names for the variables of blocks, loops and `catch` clauses.
 *
 * V8 names the slots of a function's context, but gives those of a block's as hidden edges. The
 * names are in the context's ScopeInfo, in the same order:
 *
 *     { let a = [], b = {}; }     Context    hidden 0 -> Array, hidden 1 -> Object
 *                                 ScopeInfo  hidden 0 -> "a",   hidden 1 -> "b"
 *
 * A slot that holds a small integer has no edge and takes no number. Where some are missing, an
 * edge could be one of several variables, and is named `a|b`. The names of a block with 75
 * variables or more are in a hash table, which does not show their order. */
#include "formats/v8/reading.h"

#define MOST_VARIABLES 75
#define MOST_ALTERNATIVES 4
#define HEADER_SLOTS 4 /* the map, the length, the ScopeInfo and the previous context */
#define LONGEST_VARIABLE 256

struct block_namer {
    struct v8_reading *reading;
    struct inspector inspector;
    struct map first_by_scope; /* by pair_key(ScopeInfo, slots with edges): a place in `names` */
    u32_array names;           /* for each slot; 0 if it gets none */
    struct text text;
};

static void block_namer_free(struct block_namer *namer)
{
    inspector_free(&namer->inspector);
    map_free(&namer->first_by_scope);
    array_free(&namer->names);
    text_free(&namer->text);
}

static bool is_slot(const struct v8_reading *reading, uint64_t edge)
{
    return reading->state->edge_kinds.at[edge] == (EDGE_HIDDEN | EDGE_NUMBERED);
}

/* How many slots are known to hold objects. 0 if V8 has named them. */
static uint32_t count_slots(const struct v8_reading *reading, uint32_t context)
{
    uint32_t count = 0;
    FOR_EACH_EDGE (edge, &reading->heap->graph, context) {
        if (edge_kind(reading, edge) == EDGE_CONTEXT)
            return 0;
        if (is_slot(reading, edge))
            count = MAX(count, MIN(reading->state->edge_names.at[edge], MOST_VARIABLES) + 1);
    }
    return count;
}

static uint32_t list_variables(const struct v8_reading *reading, uint32_t scope,
                               uint32_t strings[MOST_VARIABLES])
{
    const struct graph *graph = &reading->heap->graph;
    uint32_t count = 0;
    FOR_EACH_EDGE (edge, graph, scope)
        if (is_slot(reading, edge) && reading->state->edge_names.at[edge] == count &&
            count < MOST_VARIABLES && node_kind(reading, graph->targets.at[edge]) == NODE_TEXT)
            strings[count++] = graph->targets.at[edge];
    return count;
}

/* A slot has 8 bytes, or 4 where pointers are compressed. */
static bool has_room_for_just(uint64_t size, uint32_t variables)
{
    uint64_t slots = HEADER_SLOTS + variables;
    return size == slots * 8 || size == slots * 4 || size == round_up(slots * 4, 8);
}

static bool name_slots(struct block_namer *namer, uint32_t context, uint32_t scope, uint32_t slots,
                       struct error *error)
{
    struct v8_reading *reading = namer->reading;
    uint32_t strings[MOST_VARIABLES];
    uint32_t count = list_variables(reading, scope, strings);
    bool fits = count >= slots && count - slots < MOST_ALTERNATIVES &&
                has_room_for_just(reading->sizes.at[context], count);
    if (fits && !array_append(&reading->state->variable_strings, strings, count, error))
        return false;
    for (uint32_t slot = 0; slot < slots; slot++) {
        uint32_t name = 0;
        bool known = fits;
        text_clear(&namer->text);
        for (uint32_t i = slot; known && i <= slot + count - slots; i++) {
            text_add(&namer->text, i > slot ? "|" : "");
            known = inspect_text(&namer->inspector, strings[i], LONGEST_VARIABLE, &namer->text);
        }
        const char *text = text_string(&namer->text);
        if ((known && *text && !strstr(text, REDACTED) &&
             !v8_add_name(reading, text, &name, error)) ||
            !array_push(&namer->names, error, name))
            return false;
    }
    return true;
}

static bool name_context(struct block_namer *namer, uint32_t context, struct error *error)
{
    struct v8_reading *reading = namer->reading;
    uint32_t slots = count_slots(reading, context);
    uint32_t scope = slots ? v8_internal(reading, context, "scope_info") : NONE;
    if (scope == NONE || slots > MOST_VARIABLES)
        return true;
    uint32_t first = map_get(&namer->first_by_scope, pair_key(scope, slots));
    if (first == NONE) {
        first = (uint32_t)namer->names.count;
        if (!map_put(&namer->first_by_scope, pair_key(scope, slots), first, error) ||
            !name_slots(namer, context, scope, slots, error))
            return false;
    }
    FOR_EACH_EDGE (edge, &reading->heap->graph, context) {
        uint32_t *name = &reading->state->edge_names.at[edge];
        if (is_slot(reading, edge) && namer->names.at[first + *name]) {
            *name = namer->names.at[first + *name];
            reading->state->edge_kinds.at[edge] = EDGE_CONTEXT;
        }
    }
    return true;
}

bool v8_name_block_variables(struct v8_reading *reading, struct error *error)
{
    SCOPED(block_namer_free) struct block_namer namer = {.reading = reading};
    inspector_init(&namer.inspector, reading->heap);
    for (uint32_t node = 0; node < reading->nodes.rows; node++)
        if (v8_is_context(reading, node) && !name_context(&namer, node, error))
            return false;
    array_sort(&reading->state->variable_strings, compare_u32);
    return text_check(&namer.text, error) && inspector_check(&namer.inspector, error);
}
