/* The strings that name edges and objects are kept, and string indexes become offsets to them. The
 * text of the program's own strings, which is most of the table, is stepped over. */
#include "formats/v8/json.h"
#include "formats/v8/reading.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_NAME 65535
#define EDGES_AT_ONCE 1024
#define LARGEST_CELL 16
#define MOST_EDGES_SEARCHED 65536

/* What a string is needed as. */
enum need { NEEDED_AS_NAME = 1, NEEDED_AS_INTERNAL = 2 };

/* What a string came to mean as the name of an internal edge. */
enum reading_as { AS_TEXT, AS_NUMBER, AS_WEAK_MAP_PAIR };

static const char *const KNOWN_NAMES[KNOWN_NAME_COUNT] = {
    [NAME_DOM_TREES] = "(Document DOM trees)",
    [NAME_EXTERNAL_STRING] = "system / ExternalStringData",
    [NAME_NATIVE_CONTEXT] = "system / NativeContext",
    [NAME_SLOPPY_MAP] = "sloppy_function_map",
    [NAME_DESCRIPTORS] = "(map descriptors)",
    [NAME_OBJECT] = "Object",
    [NAME_PROTO] = "__proto__",
    [NAME_ODDBALL] = "system / Oddball",
    [NAME_STRUCTURE] = "Structure",
    [NAME_WORKER] = "Node / Worker",
};

union meaning {
    struct {
        uint32_t offset;
        uint32_t number; /* an array's slot, or a pair */
    };
    uint32_t by_use[2];
};

struct string_pass {
    struct v8_reading *reading;
    struct cursor cursor;
    struct text scratch;
    u8_array uses;                 /* by string: its needs, and then its reading_as */
    ARRAY(union meaning) meanings; /* and then zeros, for any string past the last */
    struct map pair_by_hash;
    const uint32_t *indexes;             /* of the nodes' strings, while those become names */
    uint32_t highest_index[MAX_THREADS]; /* that each worker met */
};

static void string_pass_free(struct string_pass *pass)
{
    cursor_free(&pass->cursor);
    text_free(&pass->scratch);
    array_free(&pass->uses);
    array_free(&pass->meanings);
    map_free(&pass->pair_by_hash);
}

/* Any thread may. Nearly always the need is known already, and nothing is written. */
HOT_INLINE void add_need(u8_array uses, size_t string, uint8_t need)
{
    uint8_t *use = &uses.at[string];
    if (UNLIKELY(need & ~__atomic_load_n(use, __ATOMIC_RELAXED)))
        __atomic_fetch_or(use, need, __ATOMIC_RELAXED);
}

HOT_INLINE void need_as_name(u8_array uses, uint32_t string, bool is_needed)
{
    add_need(uses, MIN(string, uses.count - 1), is_needed ? NEEDED_AS_NAME : 0);
}

/* An ES module's exports are a table in which each name comes before its cell. */
static void mark_export_names(const struct string_pass *pass, uint32_t table)
{
    const struct v8_reading *reading = pass->reading;
    struct edge_range edges = graph_edges(&reading->heap->graph, table);
    for (const uint32_t *edge = edges.begin; edge + 1 < edges.end; edge++)
        if ((node_kind(reading, edge[1]) == NODE_HIDDEN ||
             node_kind(reading, edge[1]) == NODE_NATIVE) &&
            node_kind(reading, edge[0]) == NODE_TEXT && reading->sizes.at[edge[1]] <= LARGEST_CELL)
            need_as_name(pass->uses, reading->state->node_names.at[edge[0]], true);
}

static void mark_needs_of_nodes(void *context, unsigned worker, size_t begin, size_t end)
{
    struct string_pass *pass = context;
    const struct v8_reading *reading = pass->reading;
    const uint32_t *names = reading->state->node_names.at;
    const u8_array uses = pass->uses;
    uint32_t highest = pass->highest_index[worker];
    for (uint32_t node = (uint32_t)begin; node < end; node++) {
        enum node_kind kind = node_kind(reading, node);
        highest = MAX(highest, names[node]);
        /* What Julia calls a string may be another object, which only its name tells. */
        need_as_name(uses, names[node], kind != NODE_TEXT || reading->dialect == DIALECT_JULIA);
        if (kind == NODE_ARRAY)
            mark_export_names(pass, node);
    }
    pass->highest_index[worker] = highest;
}

static void mark_needs_of_edges(void *context, unsigned worker, size_t begin, size_t end)
{
    struct string_pass *pass = context;
    const uint8_t *kinds = pass->reading->state->edge_kinds.at;
    const uint32_t *names = pass->reading->state->edge_names.at;
    const u8_array uses = pass->uses;
    uint32_t highest = pass->highest_index[worker];
    /* A weak slot's name may be its index. */
    const uint8_t unchecked = pass->reading->dialect == DIALECT_ARKTS ? EDGE_WEAK : EDGE_NUMBERED;
    const uint32_t last = (uint32_t)MIN(uses.count - 1, NONE);
    /* The first loop has no branch, and becomes vector code. */
    for (size_t first = begin; first < end; first += EDGES_AT_ONCE) {
        uint32_t strings[EDGES_AT_ONCE];
        uint8_t needs[EDGES_AT_ONCE];
        size_t count = MIN(EDGES_AT_ONCE, end - first);
        for (size_t i = 0; i < count; i++) {
            uint8_t kind = kinds[first + i];
            uint32_t string = names[first + i] & -(uint32_t)(kind < EDGE_NUMBERED);
            uint32_t checked = string & -(uint32_t)(kind != unchecked);
            highest = MAX(highest, checked);
            strings[i] = MIN(string, last);
            needs[i] = kind >= EDGE_NUMBERED   ? 0
                       : kind == EDGE_INTERNAL ? NEEDED_AS_INTERNAL
                                               : NEEDED_AS_NAME;
        }
        for (size_t i = 0; i < count; i++)
            add_need(uses, strings[i], needs[i]);
    }
    pass->highest_index[worker] = highest;
}

static bool mark_needs(struct string_pass *pass, struct error *error)
{
    const struct v8_reading *reading = pass->reading;
    const struct v8_state *state = reading->state;
    /* Each string takes at least three bytes of the file. */
    size_t most =
        reading->strings_offset ? (reading->heap->source->size - reading->strings_offset) / 3 : 0;
    if (!array_resize(&pass->uses, most + 1, error))
        return false;
    parallel_slices(reading->work->threads, state->node_names.count, mark_needs_of_nodes, pass);
    parallel_slices(reading->work->threads, state->edge_names.count, mark_needs_of_edges, pass);
    return true;
}

/* "N / part of key (K @id) -> value (V @id) pair in WeakMap (table @id)", of which the key's edge
 * and the table's differ only in N. */
static bool find_weak_map_pair(struct string_pass *pass, const char *after_number, uint32_t *pair,
                               struct error *error)
{
    static const char TABLE[] = ") pair in WeakMap (table @";
    const char *at = strrchr(after_number, '@');
    *pair = NONE;
    if (!starts_with(after_number, " / part of key (") || !at ||
        (size_t)(at + 1 - after_number) < strlen(TABLE) ||
        !starts_with(at + 1 - strlen(TABLE), TABLE) || !isdigit((unsigned char)at[1]))
        return true;
    u64_array *tables = &pass->reading->weak_map_tables;
    uint64_t hash = hash_string(after_number);
    *pair = map_get(&pass->pair_by_hash, hash);
    if (*pair != NONE)
        return true;
    *pair = (uint32_t)tables->count;
    return map_put(&pass->pair_by_hash, hash, *pair, error) &&
           array_push(tables, error, strtoull(at + 1, NULL, 10));
}

bool v8_add_name(struct v8_reading *reading, const char *text, uint32_t *name, struct error *error)
{
    size_t size = strlen(text) + 1;
    if (reading->state->text.count + size > NONE)
        return fail(error, "%s: more than 4 GiB of names, which is the limit",
                    reading->heap->source->name);
    *name = (uint32_t)reading->state->text.count;
    return array_append(&reading->state->text, text, size, error);
}

uint32_t v8_internal(const struct v8_reading *reading, uint32_t node, const char *name)
{
    const struct v8_state *state = reading->state;
    if (node == NONE)
        return NONE;
    /* Those that are asked for are among the first, and a node may have millions. */
    unsigned left = MOST_EDGES_SEARCHED;
    FOR_EACH_EDGE (edge, &reading->heap->graph, node) {
        if (state->edge_kinds.at[edge] == EDGE_INTERNAL &&
            strcmp(state->text.at + state->edge_names.at[edge], name) == 0)
            return reading->heap->graph.targets.at[edge];
        if (!--left)
            break;
    }
    return NONE;
}

static bool keep_string(struct string_pass *pass, size_t index, struct error *error)
{
    struct v8_reading *reading = pass->reading;
    const char *string = text_string(&pass->scratch);
    unsigned needs = pass->uses.at[index];
    enum reading_as as = AS_TEXT;
    if ((needs & NEEDED_AS_INTERNAL) && isdigit((unsigned char)*string)) {
        char *rest = NULL;
        uint32_t *number = &pass->meanings.at[index].number;
        *number = (uint32_t)strtoull(string, &rest, 10);
        if (*rest && !find_weak_map_pair(pass, rest, number, error))
            return false;
        as = !*rest ? AS_NUMBER : *number != NONE ? AS_WEAK_MAP_PAIR : AS_TEXT;
    }
    pass->uses.at[index] = (uint8_t)as;
    if (!*string || (as != AS_TEXT && !(needs & NEEDED_AS_NAME)))
        return true;

    if (!v8_add_name(reading, string, &pass->meanings.at[index].offset, error))
        return false;
    for (size_t i = 0; i < KNOWN_NAME_COUNT; i++) {
        if (*string != *KNOWN_NAMES[i] || strcmp(string, KNOWN_NAMES[i]) != 0)
            continue;
        /* V8 writes each string once, but other writers need not. */
        reading->known[i] = pass->meanings.at[index].offset =
            MIN(reading->known[i], pass->meanings.at[index].offset);
    }
    return true;
}

static bool read_strings(struct string_pass *pass, struct error *error)
{
    struct v8_reading *reading = pass->reading;
    struct cursor *cursor = &pass->cursor;
    uint8_t byte = 0;
    cursor_seek(cursor, reading->strings_offset, cursor->source->size);
    if (!json_expect(cursor, "[", &byte, error) || !json_peek(cursor, &byte, error))
        return false;
    while (byte != ']') {
        size_t index = reading->string_count;
        bool needed = pass->uses.at[index];
        text_clear(&pass->scratch);
        if (index % STRING_CHECKPOINT_INTERVAL == 0 &&
            !array_push(&reading->state->string_checkpoints, error, cursor_offset(cursor)))
            return false;
        if (!json_read_string(cursor, LONGEST_NAME, needed ? &pass->scratch : NULL, error) ||
            !array_reserve(&pass->meanings, index + 1, error) ||
            (needed && !keep_string(pass, index, error)))
            return false;
        reading->string_count++;
        if (!json_expect(cursor, ",]", &byte, error))
            return false;
    }
    return true;
}

static void rename_edges(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    const struct string_pass *pass = context;
    uint8_t *kinds = pass->reading->state->edge_kinds.at;
    uint32_t *names = pass->reading->state->edge_names.at;
    const uint8_t *uses = pass->uses.at;
    const union meaning *meanings = pass->meanings.at;
    uint32_t count = (uint32_t)MIN(pass->reading->string_count, NONE);
    /* With masks, since no branch could be predicted. */
    for (size_t edge = begin; edge < end; edge++) {
        static const uint8_t CHANGES[] = {[AS_NUMBER] = EDGE_NUMBERED,
                                          [AS_WEAK_MAP_PAIR] =
                                              EDGE_INTERNAL ^ (EDGE_WEAK_MAP | EDGE_NUMBERED)};
        uint8_t kind = kinds[edge];
        uint32_t numbered = -(uint32_t)(kind / EDGE_NUMBERED);
        uint32_t index = MIN(names[edge] | numbered, count);
        unsigned as = uses[index] & -(unsigned)(kind == EDGE_INTERNAL);
        names[edge] = (names[edge] & numbered) | meanings[index].by_use[as != AS_TEXT];
        kinds[edge] = kind ^ CHANGES[as];
    }
}

static void rename_some_nodes(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    const struct string_pass *pass = context;
    uint32_t *names = pass->reading->state->node_names.at;
    for (size_t node = begin; node < end; node++)
        names[node] =
            pass->meanings.at[MIN(pass->indexes[node], pass->reading->string_count)].offset;
}

static void mark_texts(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    const struct string_pass *pass = context;
    const struct v8_reading *reading = pass->reading;
    for (size_t first = begin; first < end; first += 32) {
        uint32_t bits = 0;
        for (size_t i = 0; i < MIN(32, end - first); i++)
            bits |= (uint32_t)((pass->indexes[first + i] < reading->string_count) &
                               (reading->node_kinds.at[first + i] == NODE_TEXT))
                    << i;
        reading->state->is_text.at[first / 32].bits = bits;
    }
}

static bool rename_nodes(struct string_pass *pass, struct error *error)
{
    struct v8_reading *reading = pass->reading;
    struct v8_state *state = reading->state;
    SCOPED_ARRAY u32_array indexes = {0};
    array_move(&indexes, &state->node_names);
    pass->indexes = indexes.at;
    if (!bitset_init(&state->is_text, indexes.count, error) ||
        !array_resize(&state->node_names, indexes.count, error))
        return false;
    unsigned threads = reading->work->threads;
    parallel_slices(threads, indexes.count, rename_some_nodes, pass);
    if (reading->dialect == DIALECT_JULIA && !v8_translate_julia(reading, error))
        return false;
    parallel_slices(threads, indexes.count, mark_texts, pass);
    if (!array_resize(&state->string_indexes, bitset_count(&state->is_text), error))
        return false;
    for (size_t word = 0, rank = 0; word < state->is_text.count; word++)
        for (uint32_t bits = state->is_text.at[word].bits; bits; bits &= bits - 1)
            state->string_indexes.at[rank++] =
                indexes.at[word * 32 + (unsigned)__builtin_ctz(bits)];
    return true;
}

/* Older V8s give true, false, null and undefined one name, but list each as a root under its own.
 */
static bool name_oddballs(struct v8_reading *reading, struct error *error)
{
    static const char *const ROOTS[][2] = {{"true_value", "true"},
                                           {"false_value", "false"},
                                           {"null_value", "null"},
                                           {"undefined_value", "undefined"}};
    const struct graph *graph = &reading->heap->graph;
    struct v8_state *state = reading->state;
    for (uint32_t node = 0; node < reading->nodes.rows; node++) {
        if (node_kind(reading, node) != NODE_SYNTHETIC)
            continue;
        FOR_EACH_EDGE (edge, graph, node) {
            uint32_t target = graph->targets.at[edge];
            if (state->edge_kinds.at[edge] != EDGE_INTERNAL ||
                !node_is(reading, target, NODE_HIDDEN, NAME_ODDBALL))
                continue;
            for (size_t i = 0; i < COUNT_OF(ROOTS); i++)
                if (strcmp(state->text.at + state->edge_names.at[edge], ROOTS[i][0]) == 0 &&
                    !v8_add_name(reading, ROOTS[i][1], &state->node_names.at[target], error))
                    return false;
        }
    }
    return true;
}

/* JavaScriptCore calls the shape of an object its Structure. */
static bool is_from_bun(const struct v8_reading *reading)
{
    for (uint32_t node = 0; reading->known[NAME_STRUCTURE] != NONE && node < reading->nodes.rows;
         node++)
        if (node_is(reading, node, NODE_OTHER, NAME_STRUCTURE) &&
            strcmp(heap_name(reading->heap, reading->node_types.at[reading->types.at[node]].name),
                   "object shape") == 0)
            return true;
    return false;
}

bool v8_read_strings(struct v8_reading *reading, struct error *error)
{
    struct v8_state *state = reading->state;
    const struct source *source = reading->heap->source;
    SCOPED(string_pass_free) struct string_pass pass = {.reading = reading};
    cursor_init(&pass.cursor, source);
    memset(reading->known, 0xff, sizeof reading->known);
    progress_begin(&reading->work->progress, "reading names", 0);
    if (!array_push(&state->text, error, '\0') || !mark_needs(&pass, error) ||
        (reading->strings_offset && !read_strings(&pass, error) && !pass.cursor.overran))
        return false;
    uint64_t highest = 0;
    for (unsigned i = 0; i < reading->work->threads; i++)
        highest = MAX(highest, pass.highest_index[i]);
    if (!reading->heap->totals.truncated && highest >= reading->string_count)
        return fail_corrupt(source, reading->strings_offset, error,
                            "there are %" PRIu64 " strings, but a name is number %" PRIu64,
                            reading->string_count, highest);

    if (reading->dialect == DIALECT_ARKTS &&
        !array_append(&reading->written_edge_names, state->edge_names.at, state->edge_names.count,
                      error))
        return false;
    if (!array_reserve(&pass.meanings, reading->string_count + 1, error))
        return false;
    pass.uses.at[reading->string_count] = AS_TEXT;
    parallel_slices(reading->work->threads, state->edge_names.count, rename_edges, &pass);
    if (!rename_nodes(&pass, error))
        return false;
    if (is_from_bun(reading))
        reading->dialect = DIALECT_BUN;
    return reading->known[NAME_ODDBALL] == NONE || name_oddballs(reading, error);
}
