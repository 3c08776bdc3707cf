/* One thread's decoding of a run of spans into shapes and a buffer of edges. */
#pragma once

#include "formats/hprof/shapes.h"

struct edge_worker {
    _Alignas(64) struct cursor cursor;
    struct shape_finder shapes;
    const struct reading *reading;
    u64_array ids; /* waiting to be looked up, and then to join the targets */
    u32_array targets;
    uint64_t unresolved;         /* how many targets are NONE */
    struct ascending first_edge; /* counted from the task's first object and first edge */
    ARRAY(struct weak_edge) weak_edges;
    uint64_t dangling;
    enum space space;
    uint64_t last_string; /* on ART, its id */
    uint32_t first_node;  /* of the task */
    size_t next_thread;   /* the first whose object is not behind us */
};

/* Replaces the worker's edges by those of these spans. */
bool decode_spans(struct edge_worker *worker, const struct span *begin, const struct span *end,
                  struct error *error);
void edge_worker_free(struct edge_worker *worker);
