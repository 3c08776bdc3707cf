/* The steps of reading a snapshot, in order, and what passes between them. */
#pragma once

#include "formats/recording/recording.h"
#include "formats/recording/records.h"
#include "heap/builder.h"

/* A stack as the snapshot gives it, before ids mean anything. */
struct listed_thread {
    struct thread_record record;
    uint32_t owner; /* the object among whose references it came; NONE for the roots */
    uint32_t first_site;
    uint32_t depth;
    uint32_t index; /* in the heap's threads, once those are in order */
};

struct listed_root {
    struct edge_record edge;
    uint32_t thread; /* a listed one, or NONE */
    uint32_t depth;  /* NONE outside any frame */
};

struct listed_sample {
    hf_id object;
    uint64_t bytes;
    uint32_t origin;
};

/* Both passes give each thread so many parts at a time. No record lies in two parts, but an
 * object's records may. */
#define BATCH_PARTS 4

struct batch_start {
    uint32_t objects; /* in earlier batches. The records before its first are their last one's. */
    bool in_frame;
    hf_id holder;
};

struct hfr_reading {
    struct heap *heap;
    struct hfr_state *state;
    struct work *work;
    const struct recording *recording;
    const struct chunk_place *chunks; /* beside the state's parts */
    struct heap_builder builder;
    struct error *error;

    ARRAY(struct batch_start) batches; /* and then the end */
    uint64_t edge_records;

    u64_array class_ids; /* by type, until they are linked */
    uint64_t impossible_sizes;

    ARRAY(struct listed_thread) threads;
    ARRAY(struct listed_root) roots;
    uint32_t current_thread; /* or NONE */

    ARRAY(struct listed_sample) samples;
    u32_array sample_sites; /* the origins' stacks, which join the heap's after the threads' */
    uint32_t sites_taken;   /* by origins so far */
};

static inline size_t batch_count(const struct hfr_state *state)
{
    return (state->parts.count + BATCH_PARTS - 1) / BATCH_PARTS;
}

static inline size_t parts_in_batch(const struct hfr_state *state, size_t batch)
{
    return MIN(BATCH_PARTS, state->parts.count - batch * BATCH_PARTS);
}

/* Finds the names and the objects, and lists the stacks and roots. */
bool hfr_scan(struct hfr_reading *reading);

/* For the scan. `owner` is the object that the record belongs to, or NONE. */
bool hfr_list_thread(struct hfr_reading *reading, uint32_t owner, struct thread_record record);
bool hfr_list_frame(struct hfr_reading *reading, uint32_t owner, struct site site);
bool hfr_list_edge(struct hfr_reading *reading, uint32_t owner, struct edge_record edge);

/* Makes the heap's threads, frames and roots of what was listed. */
bool hfr_settle_roots(struct hfr_reading *reading);

/* The same three steps for samples of allocations. */
bool hfr_list_sample_frame(struct hfr_reading *reading, struct site site);
bool hfr_list_sample(struct hfr_reading *reading, struct body *body);
bool hfr_settle_samples(struct hfr_reading *reading);

bool hfr_read_edges(struct hfr_reading *reading);
