/* A heap as a graph in columns. It knows no file format and no language.
 *
 * Nodes are the objects in file order, then the stack frames that hold any, then the root, unless
 * the format has a root object of its own. For field names and values, see inspector.h. */
#pragma once

#include "base/bitset.h"
#include "base/source.h"
#include "heap/columns.h"
#include "heap/graph.h"
#include "heap/names.h"

/* Of a reference, and so of an object: its best path is as strong as that path's weakest edge. */
enum strength { UNREACHABLE, PHANTOM, FINALIZER, WEAK, SOFT, STRONG, STRENGTH_COUNT };

enum type_kind {
    TYPE_INSTANCE,
    TYPE_OBJECT_ARRAY,
    TYPE_PRIMITIVE_ARRAY,
    TYPE_SYNTHETIC, /* frames and the root, which are not objects */
};

struct type {
    uint32_t name;
    uint32_t super;  /* a type, or NONE */
    uint32_t node;   /* the class object, or NONE. Types are sorted by this. */
    uint32_t loader; /* a node, or NONE */
    enum type_kind kind;
};

/* Objects of one type and size share a shape, so one column gives both. A shape whose count
 * is 0 is for nodes that paths go through but no total includes, such as frames. */
struct shape {
    uint64_t size;
    uint32_t type;
    uint32_t count; /* garbage included */
};

/* The graph holds the strong edges. These few others are sorted by source. */
struct weak_edge {
    uint32_t from;
    uint32_t to;
    enum strength strength;
};

/* Why a root is one, as far as the analyses care. A format may tell finer kinds apart by name. */
enum root_category {
    ROOT_OTHER,
    ROOT_CLASS,            /* a class that is never unloaded */
    ROOT_NATIVE_REFERENCE, /* a lasting reference that native code holds */
    ROOT_MONITOR,
    ROOT_THREAD,
    ROOT_STACK_LOCAL,
    ROOT_NATIVE_LOCAL, /* held by a native frame */
    ROOT_VM_INTERNAL,
    ROOT_GLOBAL,
    ROOT_UNRETAINED, /* held only by edges that do not count, in a format that drops nothing */
    ROOT_INFERRED,
    ROOT_CATEGORY_COUNT
};

/* Sorted by holder, then node. */
struct root {
    uint32_t holder; /* a frame's node, or the graph's root */
    uint32_t node;
    enum root_category category;
    uint32_t kind_name; /* the format's name for this kind of root, or 0 for its category's */
    uint32_t name;      /* of its variable; this and the next are 0 if unknown */
    uint32_t slot_plus_one;
};

/* A place in the code. */
struct site {
    uint32_t class_name;
    uint32_t method;
    uint32_t file;
    int32_t line;               /* positive, 0 if unknown, or LINE_NATIVE */
    uint32_t location_plus_one; /* 0 if unknown */
    uint32_t column;            /* from 1; 0 if unknown */
};

#define LINE_NATIVE (-3)

struct thread {
    uint32_t node; /* its object, or NONE. Threads are sorted by this. */
    uint32_t serial;
    uint32_t first_site; /* in `stacks`, innermost first */
    uint32_t depth;
    uint32_t name;        /* 0 if it is to be read from the object */
    uint32_t state;       /* a name; 0 if it is to be read from the object */
    uint32_t daemon;      /* the format says so; otherwise the object may */
    uint32_t suspended;   /* the format says that it is a coroutine or the like */
    uint64_t id_plus_one; /* 0 if it is to be read from the object */
};

/* The node between a thread and what one of its frames holds. Sorted by thread, then depth. */
struct frame {
    uint32_t thread;
    uint32_t depth; /* NONE for what the thread holds outside any frame */
};

/* The stack at which something was made. Its native frames come first, with their module in place
 * of a class. */
struct origin {
    uint32_t first_site; /* in `stacks` */
    uint32_t depth;
    uint32_t native_depth;
};

struct made_object {
    uint32_t node;
    uint32_t origin;
    uint64_t number;
};

/* Sorted by node. */
typedef ARRAY(struct made_object) made_objects;

/* NULL if the list lacks it. */
const struct made_object *made_object_for(const made_objects *list, uint32_t node);

/* Something that only some formats can say about a dump, for `summary`. */
struct fact {
    uint32_t key;
    uint32_t text; /* if 0, the value is the number */
    uint64_t number;
};

/* The process that a snapshot was taken of: its resident bytes, those of them that are no file's,
 * and the bytes committed to its heap. */
#define RESIDENT_FACT "resident_bytes"
#define ANONYMOUS_FACT "anonymous_bytes"
#define COMMITTED_FACT "committed_heap_bytes"

/* Where references are counted, a snapshot may have one of these, of its collector of cycles. */
#define COLLECTOR_ON_FACT "collector_on"
#define COLLECTOR_OFF_FACT "collector_off"

/* How the runtime lays out an array of references. What the format does not tell is 0. */
struct array_layout {
    uint32_t reference_size;
    uint32_t header;
    uint32_t alignment;
};

struct heap_totals {
    uint32_t object_count;
    uint32_t truncated;
    uint64_t dangling_references;
    uint64_t bytes_outside_objects; /* that the runtime counts as part of its heap */
    uint32_t description;           /* of the format and version */
    uint32_t layout;                /* a sentence on how sizes were found */
    uint32_t language;              /* the name that a binding gave its own, or 0 */
    struct array_layout arrays;
};

struct heap_reader;
struct mask;

struct heap {
    struct heap_totals totals;
    struct graph graph;
    u32_array shape_of; /* while it is being read; see packing.h */
    struct packed packed_shape_of;
    ARRAY(struct shape) shapes;
    ARRAY(struct type) types;
    ARRAY(struct weak_edge) weak_edges;
    bitset has_weak_edges; /* counted */
    ARRAY(struct root) roots;
    ARRAY(struct thread) threads;
    ARRAY(struct frame) frames;
    ARRAY(struct site) sites;
    u32_array stacks;
    ARRAY(struct origin) origins;
    made_objects pinned;         /* by native references, with their ids in the ledger */
    made_objects samples;        /* of allocations, with the bytes that each stands for */
    made_objects native_samples; /* the same, of memory that is in no object's size; no nodes */
    ARRAY(struct fact) facts;
    u32_array warnings; /* names */
    struct names names;

    const struct source *source;
    const struct heap_reader *reader;
    void *reader_state;
    const struct mask *mask; /* NULL unless names that may be data are hidden; see mask.h */
};

void heap_list_columns(struct heap *heap, struct columns *columns);

static inline const char *heap_name(const struct heap *heap, uint32_t name)
{
    return names_get(&heap->names, name);
}

static inline bool heap_is_object(const struct heap *heap, uint32_t node)
{
    return node < heap->totals.object_count;
}

HOT_INLINE uint32_t heap_shape_of(const struct heap *heap, uint32_t node)
{
    return LIKELY(heap->packed_shape_of.count) ? (uint32_t)packed_get(&heap->packed_shape_of, node)
                                               : heap->shape_of.at[node];
}

static inline uint32_t heap_type_of(const struct heap *heap, uint32_t node)
{
    return heap->shapes.at[heap_shape_of(heap, node)].type;
}

static inline uint64_t heap_shallow_size(const struct heap *heap, uint32_t node)
{
    return heap->shapes.at[heap_shape_of(heap, node)].size;
}

static inline const char *heap_type_name(const struct heap *heap, uint32_t type)
{
    return heap_name(heap, heap->types.at[type].name);
}

static inline const char *heap_class_name(const struct heap *heap, uint32_t node)
{
    return heap_type_name(heap, heap_type_of(heap, node));
}

/* NULL if the node is not a frame. */
static inline const struct frame *heap_frame(const struct heap *heap, uint32_t node)
{
    size_t index = (size_t)node - heap->totals.object_count;
    return index < heap->frames.count ? &heap->frames.at[index] : NULL;
}

/* Whether there is a frame of that index, and the node is its thread's object. */
HOT_INLINE bool heap_frame_is_held_by(const struct heap *heap, size_t frame, uint32_t node)
{
    return frame < heap->frames.count &&
           heap->threads.at[heap->frames.at[frame].thread].node == node;
}

/* NULL if the dump does not say where the frame is. */
const struct site *heap_frame_site(const struct heap *heap, const struct frame *frame);

/* Each returns NONE if there is none. */
uint32_t heap_type_named(const struct heap *heap, const char *name);
uint32_t heap_type_of_class_object(const struct heap *heap, uint32_t node);
uint32_t heap_thread_of_object(const struct heap *heap, uint32_t node);

/* Each returns the index of the first match, or of where it would be. */
size_t heap_first_root(const struct heap *heap, uint32_t holder);
size_t heap_first_root_to(const struct heap *heap, uint32_t holder, uint32_t node);
size_t heap_first_frame(const struct heap *heap, uint32_t thread);

struct weak_range {
    const struct weak_edge *begin;
    const struct weak_edge *end;
};

struct weak_range heap_search_weak_edges(const struct heap *heap, uint32_t from);

HOT_INLINE struct weak_range heap_weak_edges(const struct heap *heap, uint32_t from)
{
    return bitset_has(&heap->has_weak_edges, from) ? heap_search_weak_edges(heap, from)
                                                   : (struct weak_range){0};
}

/* Such as "stack-local". Within a heap, the roots of one kind give one pointer. */
const char *root_kind_name(const struct heap *heap, const struct root *root);
const char *root_category_name(enum root_category category);
bool heap_has_fact(const struct heap *heap, const char *key);
uint64_t heap_fact_number(const struct heap *heap, const char *key); /* 0 if it has none */
const char *strength_name(enum strength strength);

/* For readers. As soon as the first is known, and a bound on the second. */
bool heap_expect(uint64_t objects, uint64_t edges, struct error *error);

/* Before a search of the whole graph. Fails, and says how much it needs, if with so much memory it
 * would do little but page. */
bool heap_check_locality(const struct heap *heap, uint64_t memory, struct error *error);
bool heap_printf_name(struct heap *heap, uint32_t *name, struct error *error, const char *format,
                      ...) PRINTF_LIKE(4, 5);
bool heap_warn(struct heap *heap, struct error *error, const char *format, ...) PRINTF_LIKE(3, 4);
bool heap_add_fact(struct heap *heap, const char *key, const char *text, uint64_t number,
                   struct error *error);
