/* The state shared by the steps that read an HPROF file, and those steps in order. */
#pragma once

#include "formats/format.h"
#include "formats/hprof/catalog.h"
#include "formats/hprof/state.h"

/* One thread's share of a pass over the heap: about this many bytes. */
#define TASK_BYTES (2 * MIB)

struct root_record {
    uint64_t id;
    const struct root_layout *kind;
    uint32_t thread_serial;
    uint32_t detail;
    uint64_t handle; /* of a JNI global reference; otherwise 0 */
};

struct class_record {
    uint64_t offset;
    uint32_t node;
};

/* How to turn an instance of a class into edges. One for each type. */
struct class_plan {
    uint64_t class_edge; /* the class object's id; 0 if it is a root anyway, or missing */
    uint32_t data_size;
    uint32_t first_reference; /* in `reference_offsets` */
    uint32_t reference_count;

    bool complete;          /* it and all its superclasses are in the dump */
    bool special;           /* it is incomplete, or one of the offsets below applies */
    uint32_t weak_offset;   /* of the referent, or NONE */
    uint32_t zombie_offset; /* of where Android moves a referent that awaits finalizing, or NONE */
    uint32_t extent_offset; /* of the int that gives a stack chunk's length, or NONE */
};

/* Only Android has any but the first. */
enum shape_variant {
    SHAPE_REAL,
    SHAPE_MADE_UP,   /* an array that stands for part of another object */
    SHAPE_UNCOUNTED, /* in a heap that was not asked about */
};

/* What a shape's size is worked out from. One for each shape. */
struct shape_evidence {
    /* An array's length, a stack chunk's words, one more than the type whose class object this
     * is, or the data size of an instance whose class is missing. */
    uint32_t extent;
    enum shape_variant variant;

    /* From a sample of its objects, each one's distance to the next address. */
    uint32_t measured;
    uint32_t at_least_gap;
    uint64_t least_gap;
};

/* The statics of Unsafe that give away the JVM's layout; 0 where absent. */
struct layout_hints {
    int64_t reference_size;
    int64_t int_array_base;
};

struct reading {
    struct heap *heap;
    struct hprof_state *state;
    const struct read_options *options;
    struct work *work;
    struct catalog catalog;
    bool android;

    /* From the scan. */
    ARRAY(struct class_record) class_records;
    ARRAY(struct root_record) root_records;
    uint64_t id_bits;    /* all object ids, ORed */
    uint64_t most_edges; /* an upper bound */

    /* From the classes. */
    ARRAY(struct class_plan) plans;
    u32_array reference_offsets;
    u32_array types_by_depth; /* superclasses first */
    uint32_t array_types[BASIC_TYPE_COUNT];
    uint32_t class_type; /* java.lang.Class */
    uint32_t unknown_type;
    uint32_t unknown_array_type;
    struct layout_hints hints;
    bool art;
    bool object_has_fields;
    uint64_t art_string_class; /* its id, or 0 */

    /* From the edges. */
    ARRAY(struct shape_evidence) evidence;
    bitset shared; /* on Android, the objects of the zygote and image heaps */
};

/* Numbers the objects, and finds the classes and roots. */
bool hprof_scan(struct reading *reading, struct error *error);

/* Makes the heap's types. */
bool hprof_read_classes(struct reading *reading, struct error *error);

void hprof_recognise_art(struct reading *reading);

/* Makes the roots, threads and frames. */
bool hprof_resolve_roots(struct reading *reading, struct error *error);

bool hprof_plan_classes(struct reading *reading, struct error *error);

/* Gives every object its edges and its shape. */
bool hprof_read_edges(struct reading *reading, struct error *error);

/* Keeps only those roots for Android's shared heaps that nothing else explains. */
bool hprof_reduce_android_roots(struct reading *reading, struct error *error);

/* Gives every shape its size. */
bool hprof_find_sizes(struct reading *reading, struct error *error);
bool hprof_find_android_sizes(struct reading *reading, struct error *error);

/* Whether the type, which may be NONE, has an instance field of its own by that name. */
bool hprof_declares(const struct reading *reading, uint32_t type, const char *field_name);
unsigned hprof_element_size(const struct reading *reading, uint32_t type, unsigned reference_size);
