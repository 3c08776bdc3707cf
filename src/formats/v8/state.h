/* What the V8 reader keeps in the index. The text of the program's strings stays in the file. */
#pragma once

#include "heap/inspector.h"

enum edge_kind {
    EDGE_CONTEXT,
    EDGE_ELEMENT,
    EDGE_PROPERTY,
    EDGE_INTERNAL,
    EDGE_HIDDEN,
    EDGE_SHORTCUT,
    EDGE_WEAK,
    EDGE_INVISIBLE,
    EDGE_OTHER,
    EDGE_KEY,      /* an entry of a collection, named by its key */
    EDGE_WEAK_MAP, /* an internal edge to a WeakMap's value; its name is the number of the pair */
    EDGE_NUMBERED = 0x80, /* a flag: the name is a number, not text */
};

/* An edge that dominators ignore, and so is not in the graph. Sorted by source. */
struct ignored_edge {
    uint32_t from;
    uint32_t to;
    uint32_t name;
    uint32_t kind;
};

struct location {
    uint32_t node;
    uint32_t line;   /* from 0 */
    uint32_t column; /* from 0 */
    uint32_t script; /* a node or 0 if the file `has_script_nodes`, and otherwise an id */
};

/* Of a variable at the top of a script that has a source map. */
struct declaration {
    uint32_t context;
    uint32_t name;
    uint32_t site; /* in the heap's */
};

/* The offset of every this-many-th string is kept; the rest are found by reading on from it. */
#define STRING_CHECKPOINT_INTERVAL 16

struct v8_state {
    bool from_raw_heap; /* the file is from ArkTS's translator */
    bool has_script_nodes;
    ARRAY(char) text; /* names are offsets into this; 0 is the empty name */
    u32_array id_lows;
    u32_array id_highs;   /* empty if all are 0, as in V8's own files */
    u32_array node_names; /* for a string, empty unless its text also names something */
    u32_array distances;  /* plus one; 0 if none */
    u32_array edge_names; /* beside the graph's targets */
    u8_array edge_kinds;
    ARRAY(struct ignored_edge) ignored_edges;
    bitset is_located;                /* by node; counted */
    ARRAY(struct location) locations; /* by rank in that */
    u32_array location_files;         /* beside them, from source maps; empty if there are none */
    ARRAY(struct declaration) declarations;
    bitset is_text;           /* by node: the strings whose text the file has */
    u32_array string_indexes; /* by rank in `is_text` */
    u64_array string_checkpoints;
    u32_array variable_strings; /* the nodes that name the variables of blocks, sorted */

    /* The files that were looked at for source maps, each with a NUL after it. */
    ARRAY(char) watched_paths;
    uint64_t watched_fingerprint;
};

/* Whether none of the watched files has changed, come or gone. */
bool v8_is_current(const void *state);

static inline uint64_t v8_id_of(const struct v8_state *state, uint32_t node)
{
    return state->id_lows.at[node] |
           (state->id_highs.count ? (uint64_t)state->id_highs.at[node] << 32 : 0);
}

/* Appends about `most` bytes of a string of the table. A failure is left in `inspector->error`. */
bool v8_read_string(struct inspector *inspector, uint32_t index, size_t most, struct text *text);

extern const struct heap_reader V8_READER;
