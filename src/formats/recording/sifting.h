/* The share of the first pass that needs nothing from earlier parts, and so runs on any core.
 *
 * It checks a batch, gathers its objects' ids and places, and groups them by class and size. The
 * few records that mean something only after all before them are kept for the batch's turn. */
#pragma once

#include "formats/recording/reading.h"

/* The batch's objects of one class and size. The first of them is among the kept records. */
struct sort {
    hf_id class_id;
    uint64_t bytes;
    uint64_t name_and_role; /* the name is the snapshot's number for it */
    uint32_t count;
    uint32_t shape; /* NONE until the batch's turn */
};

struct sifted_object {
    uint64_t offset;
    uint32_t sort;
};

/* Here and below, `objects` is how many the batch has had so far. */
struct sifted_string {
    uint32_t objects;
    bool is_whole;
};

struct kept_record {
    struct heap_record record;
    uint32_t objects;
    hf_id holder; /* the last of those */
};

/* A thread's own. It starts zeroed. */
struct sieve {
    ARRAY(struct sifted_object) objects;
    ARRAY(struct sort) sorts;
    ARRAY(struct sifted_string) strings;
    ARRAY(struct kept_record) kept;
    id_runs runs;
    hf_id holder; /* the last object */
    uint64_t edge_records;

    struct id_collector ids;
    bool may_be_roots;      /* the references that come next */
    u32_array recent_sorts; /* by hash */
    u8_array parts[BATCH_PARTS];
    char apart[64]; /* keeps the next thread's off its cache lines */
};

bool sift_batch(struct sieve *sieve, const struct hfr_reading *reading, size_t batch,
                struct error *error);
void sieve_free(struct sieve *sieve);
