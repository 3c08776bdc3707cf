/* What the reader of a recording's snapshot keeps in the index, to decode any object again. */
#pragma once

#include "heap/id_map.h"
#include "heap/inspector.h"

/* The records of one of the snapshot's chunks. */
struct hfr_part {
    uint64_t begin;
    uint64_t end;
};

/* Only the objects that have any of these have a row. */
struct hfr_details {
    uint32_t name;
    uint32_t file;
    uint32_t line;
};

struct hfr_state {
    uint32_t all_references;
    uint32_t snapshot_number; /* from 1; 0 if the recording has none */
    struct id_map ids;
    ARRAY(struct hfr_part) parts;
    struct packed offsets;             /* of each object's record */
    u32_array names;                   /* the heap's, by the snapshot's number less one */
    u8_array roles;                    /* an hf_role for each type */
    bitset has_details;                /* by node; counted */
    ARRAY(struct hfr_details) details; /* by rank in that */
    bitset is_whole_string;            /* by node */
};

extern const struct heap_reader HFR_READER;
