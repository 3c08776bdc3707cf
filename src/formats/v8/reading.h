/* The state shared by the steps that read a V8 snapshot, and those steps in order. */
#pragma once

#include "base/bits.h"
#include "formats/format.h"
#include "formats/v8/numbers.h"
#include "formats/v8/state.h"

#define MOST_FIELDS 32
#define MOST_EDGE_TYPES 128
#define ANONYMOUS_FUNCTION "(anonymous)"

/* Old versions of V8 write node types that they do not list, below this number. */
#define FEWEST_NODE_TYPES 128

/* Who wrote the file. Bun is told only by its objects. */
enum dialect { DIALECT_V8, DIALECT_ARKTS, DIALECT_JULIA, DIALECT_BUN };

enum node_kind {
    NODE_HIDDEN,
    NODE_ARRAY,
    NODE_OBJECT,
    NODE_CODE,
    NODE_CLOSURE,
    NODE_REGEXP,
    NODE_NATIVE,
    NODE_SYNTHETIC,
    NODE_TEXT, /* any kind of string */
    NODE_OTHER,
};

struct node_type {
    enum node_kind kind;
    uint32_t name;       /* this and the next are in the heap's names */
    uint32_t class_name; /* of its nodes, unless they go by their own names */
};

enum detachedness { LINK_UNKNOWN, LINK_ATTACHED, LINK_DETACHED };

enum field_use {
    USE_NOTHING,
    USE_NODE_TYPE,
    USE_NODE_NAME,
    USE_NODE_ID,
    USE_NODE_SIZE,
    USE_EDGE_COUNT,
    USE_DETACHEDNESS,
    USE_NATIVE_SIZE,
    USE_TRACE_ID,
    USE_EDGE_TYPE,
    USE_EDGE_NAME,
    USE_EDGE_TARGET,
    USE_LOCATION_NODE,
    USE_LOCATION_LINE,
    USE_LOCATION_COLUMN,
    USE_LOCATION_SCRIPT,
    USE_LOCATION_SCRIPT_ID,
    USE_COUNT
};

/* One of the file's flat arrays of rows. */
struct row_table {
    struct number_array numbers;
    uint32_t stride;
    enum field_use uses[MOST_FIELDS];
    uint64_t rows;
};

/* Names that are looked for in every node. */
enum known_name {
    NAME_DOM_TREES,
    NAME_EXTERNAL_STRING,
    NAME_NATIVE_CONTEXT,
    NAME_SLOPPY_MAP,
    NAME_DESCRIPTORS,
    NAME_OBJECT,
    NAME_PROTO,
    NAME_ODDBALL,
    NAME_STRUCTURE,
    NAME_WORKER,
    KNOWN_NAME_COUNT
};

struct v8_reading {
    struct heap *heap;
    struct v8_state *state;
    struct work *work;

    /* From the outline and its meta. */
    struct row_table nodes, edges, locations;
    uint64_t header_offset;
    size_t header_size;
    uint64_t strings_offset; /* 0 if the file ends before them */
    uint64_t trace_functions_offset;
    uint64_t trace_tree_offset;
    bool has_traces; /* the header counts some functions that allocated */
    bool has[USE_COUNT];
    enum dialect dialect;
    uint64_t declared_nodes; /* only to say how much a cut file lacks */
    uint64_t declared_edges;
    uint32_t edge_type_count;
    ARRAY(struct node_type) node_types;
    uint8_t edge_kinds[MOST_EDGE_TYPES];

    /* By node. Until the edges are settled, the heap's graph holds all of them. */
    u8_array node_kinds;
    u8_array detachedness;
    u64_array sizes;
    u32_array types;     /* the file's numbers for them, and later the heap's */
    u32_array trace_ids; /* only if it `has_traces` */
    atomic_uint_fast64_t native_bytes;
    atomic_bool has_long_ids;

    /* From the strings. */
    uint64_t string_count;
    uint32_t known[KNOWN_NAME_COUNT]; /* NONE if absent */
    u64_array weak_map_tables;        /* the table's id, for each pair */

    /* Only for ArkTS. */
    u32_array written_edge_names; /* before they were looked up as strings */
    struct map group_of_root;

    u64_array core; /* a bit for each node that surely has a path of counted edges from the page */
    u64_array ignored; /* a bit for each edge */
    u32_array orphans;
    u64_array ignored_places; /* beside the state's ignored edges, and then the number of edges */
};

static inline bool init_bits(u64_array *words, uint64_t limit, struct error *error)
{
    return array_resize(words, limit / 64 + 1, error);
}

/* The first number from `from` whose bit is as wanted; `limit` or more if there is none. */
HOT_INLINE uint64_t next_bit(const uint64_t *words, bool is_set, uint64_t from, uint64_t limit)
{
    for (; from < limit; from = (from | 63) + 1) {
        uint64_t bits = (is_set ? words[from / 64] : ~words[from / 64]) >> (from % 64);
        if (bits)
            return from + (unsigned)__builtin_ctzll(bits);
    }
    return limit;
}

#define FOR_EACH_BIT(number, words, is_set, limit)                                           \
    for (uint64_t number = 0; ((number) = next_bit(words, is_set, number, limit)) < (limit); \
         (number)++)

static inline enum node_kind node_kind(const struct v8_reading *reading, uint32_t node)
{
    return reading->node_kinds.at[node];
}

static inline enum node_kind kind_of_node_type(const struct v8_reading *reading, uint64_t type)
{
    return type < reading->node_types.count ? reading->node_types.at[type].kind : NODE_OTHER;
}

/* Once the strings are read. It is valid until a name is added. */
static inline const char *node_name(const struct v8_reading *reading, uint32_t node)
{
    return reading->state->text.at + reading->state->node_names.at[node];
}

static inline bool node_is(const struct v8_reading *reading, uint32_t node, enum node_kind kind,
                           enum known_name name)
{
    return node_kind(reading, node) == kind &&
           reading->state->node_names.at[node] == reading->known[name];
}

static inline enum edge_kind edge_kind(const struct v8_reading *reading, uint64_t edge)
{
    return reading->state->edge_kinds.at[edge] & (EDGE_NUMBERED - 1);
}

#define FOR_EACH_EDGE(edge, graph, node)                                                \
    for (uint64_t edge = ascending_get(&(graph)->first_edge, node),                     \
                  edge##_end = ascending_get(&(graph)->first_edge, (size_t)(node) + 1); \
         (edge) < edge##_end; (edge)++)

static inline bool v8_is_context(const struct v8_reading *reading, uint32_t node)
{
    return node_kind(reading, node) == NODE_OBJECT && *node_name(reading, node) == 's' &&
           starts_with(node_name(reading, node), "system / Context");
}

/* The target of the engine's own edge of that name, or NONE. `node` may be NONE. */
uint32_t v8_internal(const struct v8_reading *reading, uint32_t node, const char *name);

/* For a breadth-first search that has reached `head`. */
HOT_INLINE void prefetch_queued_edges(const struct v8_reading *reading, const u32_array *queue,
                                      size_t head)
{
    const struct graph *graph = &reading->heap->graph;
    if (head + 16 >= queue->count)
        return;
    uint64_t edge = ascending_get(&graph->first_edge, queue->at[head + 8]);
    __builtin_prefetch(&graph->first_edge.low.at[queue->at[head + 16]]);
    __builtin_prefetch(&graph->targets.at[edge]);
    __builtin_prefetch(&reading->state->edge_kinds.at[edge]);
}

bool v8_read_outline(struct v8_reading *reading, struct error *error);
bool v8_read_tables(struct v8_reading *reading, struct error *error);
bool v8_sort_locations(struct v8_reading *reading, struct error *error);
bool v8_read_strings(struct v8_reading *reading, struct error *error);

bool v8_add_name(struct v8_reading *reading, const char *text, uint32_t *name, struct error *error);

bool v8_name_block_variables(struct v8_reading *reading, struct error *error);

bool v8_read_traces(struct v8_reading *reading, struct error *error);

/* Gives each sample its object's size, once that is DevTools'. */
void v8_weigh_samples(struct v8_reading *reading);

/* `mapping` is the option, or NULL. */
bool v8_apply_source_maps(struct v8_reading *reading, const char *mapping, struct error *error);

/* Each puts what another writer means in V8's terms. */
bool v8_translate_arkts(struct v8_reading *reading, struct error *error);
bool v8_translate_julia(struct v8_reading *reading, struct error *error);

/* Whether the name is one of ArkTS's own that the translation goes by. */
bool v8_is_arkts_word(const char *name);

struct arkts_root_group {
    const char *prefix; /* of its node's name */
    enum root_category category;
    const char *kind; /* NULL for the category's own name */
};

/* For a child of the root; NULL if it is in none. */
const struct arkts_root_group *v8_arkts_root_group(const struct v8_reading *reading, uint32_t node);

/* DevTools' rules. These only read the edges, so after detachedness they run side by side, but for
 * the search for ignored edges, which begins with the core that the distances leave. */
bool v8_spread_detachedness(struct v8_reading *reading, struct error *error);
bool v8_find_distances(struct v8_reading *reading, struct error *error);
bool v8_find_ignored_edges(struct v8_reading *reading, struct error *error);
bool v8_move_sizes(struct v8_reading *reading, struct error *error);
bool v8_find_classes(struct v8_reading *reading, struct error *error);

/* Makes the roots, and lists the ignored edges. */
bool v8_set_edges_aside(struct v8_reading *reading, struct error *error);

/* These then leave only the edges that count, each in one column, and so run side by side. */
bool v8_settle_targets(struct v8_reading *reading, struct error *error);
bool v8_settle_edge_names(struct v8_reading *reading, struct error *error);
bool v8_settle_edge_kinds(struct v8_reading *reading, struct error *error);
bool v8_settle_first_edges(struct v8_reading *reading, struct error *error);

/* Whether a child of the root is the program's, rather than the engine's. */
static inline bool is_user_root(const struct v8_reading *reading, uint32_t node)
{
    return node_kind(reading, node) != NODE_SYNTHETIC ||
           node_is(reading, node, NODE_SYNTHETIC, NAME_DOM_TREES);
}

/* Of one of the root's edges. */
static inline bool leads_to_page(const struct v8_reading *reading, uint64_t edge)
{
    return edge_kind(reading, edge) == EDGE_SHORTCUT ||
           (edge_kind(reading, edge) == EDGE_ELEMENT &&
            node_is(reading, reading->heap->graph.targets.at[edge], NODE_SYNTHETIC,
                    NAME_DOM_TREES));
}
