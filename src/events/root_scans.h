/* Reads the collections of a `--roots` recording: each one's threads, frames and roots. A root that
 * was recorded both before and after the collector moved its object becomes one row. */
#pragma once

#include "formats/recording/recorded.h"

struct scanned_root {
    uint32_t frame;
    hf_storage storage;
    int64_t place;
    uint64_t value;
    uint64_t new_value; /* 0 unless it was fixed */
    uint64_t base;      /* 0 unless it is derived */
    hf_name invalid;
    hf_name variable;
    hf_name class_name;
    uint64_t missed; /* where its object went, if it should have been fixed and was not */
};

struct scanned_frame {
    uint32_t collection;
    uint32_t depth;
    int64_t thread;
    hf_name thread_name;
    bool is_complete; /* its ring has all that the collection fixed */
    struct hf_site site;
    uint64_t start;
    uint64_t pc;
    uint64_t return_address;
    uint64_t ticks;
    uint64_t fixing_ticks; /* 0 if nothing in it was fixed */
};

struct scanned_collection {
    uint64_t number;
    hf_name kind;
    uint64_t ticks;
    uint64_t dropped;
    bool is_afterwards;
    bool is_unfinished;
    bool is_in_ring; /* or else it was kept for an invalid root */
};

struct scans {
    const struct recorded *recorded;
    ARRAY(struct scanned_collection) collections; /* oldest first */
    ARRAY(struct scanned_frame) frames;           /* by collection, thread and depth */
    ARRAY(struct scanned_root) roots;             /* by frame and place */
};

/* `scans` starts zeroed but for `recorded`. */
bool scans_read(struct scans *scans, struct error *error);
void scans_free(struct scans *scans);

/* Where its object began, before the collection and after. */
static inline uint64_t object_before(const struct scanned_root *root)
{
    return root->base ? root->base : root->value;
}

static inline uint64_t object_after(const struct scanned_root *root)
{
    return object_before(root) + (root->new_value ? root->new_value - root->value : 0);
}

static inline bool has_moved(const struct scanned_root *root)
{
    return root->new_value && root->new_value != root->value;
}

static inline uint32_t collection_of(const struct scans *scans, const struct scanned_root *root)
{
    return scans->frames.at[root->frame].collection;
}
