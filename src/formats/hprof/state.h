/* What the HPROF reader keeps in the index, in order to find and decode records later. */
#pragma once

#include "formats/hprof/records.h"
#include "heap/id_map.h"

/* The offset of every this-many-th object is kept; the rest are found by reading on from it. */
#define CHECKPOINT_INTERVAL 32

/* A stretch of whole sub-records inside one segment, with at least one object. */
struct span {
    uint64_t offset;
    uint64_t end;
    uint32_t first_node;
    uint32_t object_count;
    enum space space; /* at its start */
    uint32_t unused;
};

struct member {
    uint32_t name;
    enum basic_type type;
};

/* One for each of the heap's types, in the same order. */
struct java_class {
    uint64_t id;
    uint32_t first_member; /* its statics, then its own instance fields */
    uint32_t static_count;
    uint32_t field_count;
    uint32_t referent;               /* the member that is Reference.referent, or NONE */
    enum strength referent_strength; /* for instances of this class */
    uint32_t stated_size;
    uint32_t exact_size; /* of an instance, if Holdfast wrote the dump; else 0 */
    uint32_t unused;
    uint32_t boot; /* whether the boot loader defined it */
};

struct hprof_state {
    uint32_t id_size;
    struct id_map ids;
    ARRAY(struct span) spans;
    u32_array checkpoints; /* from the start of their spans */
    ARRAY(struct java_class) classes;
    ARRAY(struct member) members;
    struct map type_of_class_id;
};

extern const struct heap_reader HPROF_READER;
