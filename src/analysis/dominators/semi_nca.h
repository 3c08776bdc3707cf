/* Semi-NCA on a whole graph, or on some of its regions (regions.h). */
#pragma once

#include "analysis/dominators/dominators.h"

/* What all the searches of one graph share. They may run at once if they meet no join in common. */
struct search_marks {
    const struct graph *graph;
    uint32_t root;
    bool takes_twigs;       /* see twigs.h */
    bitset is_join;         /* counted, and without the settled nodes */
    u32_array join_by_rank; /* its index in the solver that met it; 0 until then */

    /* A bit for each node that is settled. A search of the whole graph adds the joins that it
     * meets. */
    u64_array is_visited;

    /* For regions, a bit for each edge whose target is not settled. Few are. */
    u64_array is_live;
};

/* An edge waiting to be followed. */
struct pending {
    uint32_t target;
    uint32_t source; /* a number */
    uint32_t owner;
};

#define NOTES_AT_ONCE 256

/* Starts zeroed but for `marks`, and can be used again. */
struct solver {
    struct search_marks *marks;
    struct dominators found; /* until the end, `dominator` has each node's parent */

    size_t room;               /* for numbers */
    struct progress *progress; /* or NULL */
    ARRAY(struct pending) stack;
    ARRAY(struct join) joins;
    u32_array owners;                    /* from join 1, while their own field is in other use */
    struct pending notes[NOTES_AT_ONCE]; /* edges to joins that were visited already */
    size_t note_count;
    u64_array links; /* pair_key(join, an owner that comes after it and has an edge to it) */
};

/* Only the root is settled. */
bool solve_whole_graph(struct solver *solver, struct work *work, struct error *error);

/* Solves what these settled nodes reach, as though the root referred to them alone. */
bool solve_from(struct solver *solver, const u32_array *sources, struct error *error);

void solver_free(struct solver *solver);
