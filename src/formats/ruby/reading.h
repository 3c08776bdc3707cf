/* The steps of reading a Ruby dump, what passes between them, and what the index keeps. */
#pragma once

#include "base/ascending.h"
#include "formats/format.h"
#include "formats/ruby/lines.h"
#include "heap/builder.h"
#include "heap/id_map.h"

/* A class, a module or an ICLASS. */
struct ruby_module {
    uint32_t node;
    uint32_t name;  /* 0 if it is anonymous */
    uint32_t super; /* a module's index, or NONE */
    uint32_t type;  /* of its instances; a singleton class has its ordinary class's */
};

struct ruby_state {
    struct id_map ids;
    u64_array addresses;      /* by node */
    struct ascending offsets; /* of each node's line */
    bitset has_text;
    ARRAY(struct ruby_module) modules; /* sorted by node */

    /* From pair_key(a shape, a number of references) to where in `variables` their names begin. */
    struct map variables_by_shape;
    u32_array variables; /* names; 0 for one that cannot be told */
};

/* What a line says, while addresses mean nothing yet. */
struct listed_object {
    uint64_t class_address;
    uint64_t size;
    uint32_t references; /* how many */
    uint32_t label;      /* the name of an IMEMO's type, or of a DATA's structure */
    uint32_t shape;      /* NONE unless its references are its instance variables */
    uint8_t kind;
};

struct listed_module {
    uint64_t super_address;
    bool is_singleton;
};

struct listed_root {
    uint64_t address;
    uint32_t kind_name;
};

struct listed_shape {
    uint32_t parent; /* an id, or NONE */
    uint32_t name;   /* of the variable that it adds, or 0 */
};

struct ruby_reading {
    struct heap *heap;
    struct ruby_state *state;
    struct work *work;
    struct heap_builder builder;

    ARRAY(struct listed_object) objects;
    u64_array references; /* of all the objects, in order */
    ARRAY(struct listed_module) modules;
    ARRAY(struct listed_root) roots;
    ARRAY(struct listed_shape) shapes;
    struct map shape_by_id;
    uint64_t whole_to; /* the offset after the last whole line */
    bool is_redacted;
};

/* Reads the whole file, on all cores. */
bool ruby_scan(struct ruby_reading *reading, struct error *error);

/* Makes the types, and gives each object its type, size and the names of its variables. */
bool ruby_find_types(struct ruby_reading *reading, struct error *error);

/* The index in `modules`; NONE if the node is no module. */
uint32_t ruby_module_of(const struct ruby_state *state, uint32_t node);

extern const struct heap_reader RUBY_READER;

bool ruby_redact(const struct heap *heap, const struct read_options *options,
                 struct redaction *redaction, struct work *work, struct error *error);
