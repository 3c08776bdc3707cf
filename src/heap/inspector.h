/* Reading ids, fields and array contents back from the file, through the heap's reader.
 *
 * One thread uses an inspector. Its first error is kept, and from then on every object seems to
 * have no fields, so that callers can check once, when they are done. */
#pragma once

#include "base/cursor.h"
#include "base/map.h"
#include "base/text.h"
#include "heap/heap.h"
#include "holdfast/walk.h"

enum field_kind {
    FIELD_INSTANCE,
    FIELD_STATIC,
    FIELD_ELEMENT,
    FIELD_KEY,      /* a property of an object that serves as a dictionary */
    FIELD_VARIABLE, /* of a closure's scope */
    FIELD_RUNTIME,  /* a link that the runtime keeps, such as an object's class */
    FIELD_FRAME,    /* from a thread to a frame */
    FIELD_ROOT,     /* from a frame or the root; `index` is the root_category */
};

const char *field_kind_name(enum field_kind kind);

enum value_category { VALUE_BOOLEAN, VALUE_CHARACTER, VALUE_INTEGER, VALUE_REAL };

/* A type of value that is no reference. A format has a static table of its runtime's. */
struct value_type {
    const char *name;
    enum value_category kind;
    unsigned size;       /* in bytes: 1, 2, 4 or 8 */
    hf_type reported_as; /* to a walk; it has the same size */
};

#define VALUE_REFERENCE ((const struct value_type *)NULL)

static inline bool value_is(const struct value_type *type, enum value_category kind)
{
    return type != VALUE_REFERENCE && type->kind == kind;
}

struct field {
    enum field_kind kind;
    const char *name;     /* lasts as long as the heap; NULL for elements, frames and most roots */
    uint32_t declared_in; /* a type, for instance and static fields */
    uint64_t index;       /* NONE if unknown */
    const struct value_type *type;
    int64_t value;   /* sign-extended; the bits of a float; the id of a reference */
    uint32_t target; /* NONE unless it refers to a node */
    enum strength strength;
    uint32_t reported_kind; /* its hf_kind, where the format says more than `kind`; otherwise 0 */
    const char *root_kind;  /* of a FIELD_ROOT, from root_kind_name */
};

/* The number in a field whose kind is VALUE_REAL. */
double field_real(const struct field *field);

/* The name of a field that a dump does not name. Its `declared_in` is the holder's own type. */
extern const char UNNAMED_FIELD[];

/* The same for a FIELD_STATIC, in a language whose modules have no statics by that word. */
extern const char CONSTANT_OR_VARIABLE[];

/* The name of an object's link to its class, a field of the kind FIELD_RUNTIME. */
#define CLASS_LINK "<class>"
bool field_is_class_link(const struct field *field);

/* A reference as a row of a table has these. The name is NULL, and the index NONE, if it has none.
 */
const char *field_table_name(const struct field *field);

static inline uint32_t field_table_index(const struct field *field)
{
    return field->kind == FIELD_ELEMENT || field->kind == FIELD_FRAME ? (uint32_t)field->index
                                                                      : NONE;
}

/* Returns whether to go on. It must not use the inspector. */
typedef bool field_visitor(void *context, const struct field *field);

#define NO_CONTENTS UINT64_MAX

struct array_info {
    const struct value_type *type;
    uint64_t length;
    uint64_t offset; /* of the big-endian elements in the source, or NO_CONTENTS */
    unsigned element_size;
};

/* What only some formats know about an object. */
struct node_details {
    const char *name;  /* its own, beside its class's; never NULL */
    uint32_t distance; /* from the program's roots, or NONE */
    uint32_t line;     /* where it or its constructor is defined, from 1; 0 if unknown */
    uint32_t column;   /* from 1; 0 unless the code is minified or has a source map */
    uint32_t script;   /* the node of that file, or NONE */
    const char *file;  /* its name, where files are no nodes; or NULL */
};

struct inspector {
    const struct heap *heap;
    struct cursor cursor;
    /* The last record found: readers go on from it when asked for nodes in order. */
    uint32_t last_node;
    uint64_t last_offset;
    uint64_t last_end;  /* 0 if the reader does not know */
    uint32_t last_span; /* the reader's own number for that part of the file */
    int byte_order; /* of the runtime, as __BYTE_ORDER__, once a language has found it; else 0 */
    int redacted;   /* likewise 1 or -1, once it has found whether the heap is a redacted copy */
    uint32_t target_plus_one; /* if set, a reader may leave out the fields with other targets */
    bool skips_values;        /* likewise those that refer to no node, */
    bool skips_class_link;    /* and that one */
    uint32_t first_ordinary;  /* the last stretch of nodes found to have no class or thread */
    uint32_t ordinary_count;
    ARRAY(struct edge_index) edge_indexes;
    struct map edge_index_by_node;
    bool failed;
    struct error error;
};

/* What a format provides. Nodes passed to these are objects. */
struct heap_reader {
    const char *id_prefix; /* "0x" means that ids are written in hexadecimal */
    bool lacks_fields;     /* objects have references, but no field names, indexes or values */
    bool scans_for_ids;    /* `node_of_id` takes a pass over all nodes */
    bool keeps_ids;        /* an object has one id in all the dumps of a process */
    bool is_from_binding;  /* its objects and edges are a binding's reports, with nothing implied */
    bool internal_roots_are_guessed; /* they are what nothing else explains, so paths avoid them */
    uint32_t (*node_of_id)(const struct heap *heap, uint64_t id);
    bool (*id_of_node)(struct inspector *inspector, uint32_t node, uint64_t *id);
    bool (*visit_fields)(struct inspector *inspector, uint32_t node, field_visitor *visit,
                         void *context);
    /* Leaves `info` alone if the object is no array. */
    bool (*array_info)(struct inspector *inspector, uint32_t node, struct array_info *info);

    /* The rest may be NULL. */
    struct node_details (*details_of)(const struct heap *heap, uint32_t node);
    /* The site at which a variable of that scope is declared, or NONE. */
    uint32_t (*declaration_of)(const struct heap *heap, uint32_t scope, const char *name);
    /* Where the format itself has strings: sets `*found`, and appends about `most` bytes. */
    bool (*read_text)(struct inspector *inspector, uint32_t node, size_t most, struct text *text,
                      bool *found);
    /* With `read_text`: where a string's text is, as a number that ascends through the file, or
     * NONE. Strings that have the same number have the same text. */
    uint32_t (*text_place)(const struct heap *heap, uint32_t node);
    /* Appends pair_key(to, from) for references that are neither in the graph nor weak edges. */
    bool (*add_idle_edges)(const struct heap *heap, u64_array *pairs, struct error *error);

    /* If `is_from_binding`: what it said of a type, and of an object's length, which
     * is -1 if nothing. */
    hf_role (*reported_role)(const struct heap *heap, uint32_t type);
    bool (*length_of)(struct inspector *inspector, uint32_t node, int64_t *length);
};

void inspector_init(struct inspector *inspector, const struct heap *heap);
void inspector_free(struct inspector *inspector);

/* Fails with the first error that the inspector met, if any. */
bool inspector_check(const struct inspector *inspector, struct error *error);

/* Visits any node's fields, which include all its edges. Null elements and the elements of
 * primitive arrays are left out. */
void inspect_fields(struct inspector *inspector, uint32_t node, field_visitor *visit,
                    void *context);

/* The same, but faster, for a visitor that ignores the fields with no target, and perhaps the link
 * to the class. Some of those may still come. */
HOT_INLINE void inspect_references(struct inspector *inspector, uint32_t node, bool with_class_link,
                                   field_visitor *visit, void *context)
{
    inspector->skips_values = true;
    inspector->skips_class_link = !with_class_link;
    inspect_fields(inspector, node, visit, context);
    inspector->skips_values = inspector->skips_class_link = false;
}

bool inspect_ordinary_stretch(struct inspector *inspector, uint32_t node);

/* Whether the node is an object, but no class's, no thread's and not the root. It takes no search
 * while nodes are asked for in order. */
HOT_INLINE bool inspect_is_ordinary(struct inspector *inspector, uint32_t node)
{
    return LIKELY(node - inspector->first_ordinary < inspector->ordinary_count) ||
           inspect_ordinary_stretch(inspector, node);
}

/* The instance or static field of that name; a subclass's hides a superclass's. `node` may be
 * NONE, so that calls can be chained. */
bool inspect_field(struct inspector *inspector, uint32_t node, const char *name,
                   struct field *field);
bool inspect_declared_field(struct inspector *inspector, uint32_t node, const char *class_name,
                            const char *name, struct field *field);
uint32_t inspect_reference(struct inspector *inspector, uint32_t node, const char *name);
bool inspect_integer(struct inspector *inspector, uint32_t node, const char *name, int64_t *value);

/* The first of the strongest fields by which `from` refers to `to`. */
bool inspect_edge(struct inspector *inspector, uint32_t from, uint32_t to, struct field *field);

bool inspect_array(struct inspector *inspector, uint32_t node, struct array_info *info);

struct node_details inspect_details(const struct heap *heap, uint32_t node);

/* False unless the format stores the node as a string. */
bool inspect_text(struct inspector *inspector, uint32_t node, size_t most, struct text *text);

/* Bytes of the source, valid until the inspector's next use; NULL on failure. */
const uint8_t *inspect_bytes(struct inspector *inspector, uint64_t offset, size_t size);

/* An id as users see it: 0x7f3a10 for an object, frame:3:2 for a frame (thread serial, depth). */
struct node_id {
    char text[40];
};

struct node_id inspect_id(struct inspector *inspector, uint32_t node);
/* The same without a NUL, in room for a `struct node_id`. Returns its end. */
char *inspect_put_id(struct inspector *inspector, uint32_t node, char *at);
struct node_id heap_id_text(const struct heap *heap, uint64_t id);

/* False if `text` is not written like an id. Otherwise `*node` is its node, or NONE. */
bool heap_parse_id(const struct heap *heap, const char *text, uint32_t *node);

/* For an id that no object has: the nodes with the nearest ids below and above it, or NONE. */
void inspect_nearest_ids(struct inspector *inspector, const char *text, uint32_t nodes[2]);
