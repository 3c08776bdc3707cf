/* A breadth-first search from the root, a node at a time, that finds the shortest of the strongest
 * paths: a weaker edge is followed only when the stronger ones lead nowhere new. After
 * `search_init` nothing can fail, and a search costs only what it visits. */
#pragma once

#include "analysis/dominators/tree.h"
#include "analysis/paths/root_groups.h"
#include "base/bits.h"
#include "languages/language.h"

/* Why something is put off, from the soonest followed to the latest. */
enum delay {
    DELAY_NONE,
    DELAY_OWN_FRAME,
    DELAY_RUNTIME_FRAME,
    DELAY_SOFT, /* and one more for each weaker strength */
    DELAY_COUNT = DELAY_SOFT + SOFT
};

#define MOST_CUTS 8

struct search {
    const struct heap *heap;
    const struct tree *tree;
    bool prefers_fields;
    u8_array frame_delays;
    struct root_groups groups;
    const struct moved_edges *moved; /* NULL if there are none, or it is not for naming */
    uint64_t most_steps;             /* after which it gives up */
    uint64_t cuts[MOST_CUTS];        /* pair_key(from, to) */
    size_t cut_count;                /* that are still to be met */
    uint64_t all_cuts[MOST_CUTS];
    size_t all_cut_count;
    bool may_miss;               /* it need not reach everything, as when something is cut */
    const uint8_t *hiding_roles; /* by type; set if hidden objects repeat their owners' edges */
    const uint8_t *roles;        /* by type; set only if it puts off wide nodes */
    u32_array wide;              /* the places of those that wait */
    uint32_t goal;               /* an edge that is as good as any to this node is not put off */

    unsigned threads; /* for going far; it finds the same with any number */

    bool has_weakly_held; /* among what it has reached; until then it need not ask of each */
    u64_array is_reached; /* a bit for each node */
    u32_array queue;      /* all that was reached, in order; an index in it is a place */
    size_t head;
    u64_array put_off[DELAY_COUNT]; /* pair_key(the place it is from, to) */
    ARRAY(struct stretch) stretches;

    /* Only one of these is kept: see `search_only_for_trails`. */
    u32_array parent;   /* by node, plus one */
    u8_array came_from; /* by place: the low byte of the parent's */
    u64_array runs;     /* pair_key(the first place that shares them, the other bytes) */
    bool keeps_places;
    uint64_t places_scanned;
};

bool search_init(struct search *search, const struct heap *heap, const struct tree *tree,
                 struct error *error);
void search_free(struct search *search);

/* A thread that runs out of memory is usually deep inside the leaking collection, so its frames are
 * the shortest way there and the least telling. In this search fields go first, then the user's
 * frames and native references, and the runtime's frames last. */
bool search_init_for_naming(struct search *search, const struct interpreter *interpreter,
                            const struct tree *tree, struct error *error);

/* Most of a heap lies behind a few large arrays, and most paths go through none. This has a search
 * put such arrays off until it has seen the rest, or a good deal of it. Its paths are then no
 * longer the shortest. */
bool search_narrow_first(struct search *search, const struct interpreter *interpreter,
                         struct error *error);

/* For a new search that will be asked for trails, and not for `search_parent`. It then takes memory
 * only for what it reaches. */
bool search_only_for_trails(struct search *search, struct error *error);

/* Forgets all that was reached, the root too, and any cuts. */
void search_clear(struct search *search);

/* Adds a node to begin at: at once, or for a frame, when no field leads further. */
void search_begin_at(struct search *search, uint32_t node);
void search_begin_later_at(struct search *search, uint32_t frame);

/* Takes away one reference between two nodes. */
void search_cut(struct search *search, uint32_t from, uint32_t to);

/* Keeps the search away from a node. */
void search_block(struct search *search, uint32_t node);

/* Follows the edges of the next node, and returns it; NONE when there are no more. */
uint32_t search_step(struct search *search);

/* Searches until nothing more is reached. */
void search_to_end(struct search *search);

/* Takes one step, or many once the search has gone far. False when there are no more. */
bool search_advance(struct search *search);

/* Searches until the node is reached, and returns whether it was. */
bool search_reach(struct search *search, uint32_t node);

static inline bool search_has_reached(const struct search *search, uint32_t node)
{
    return bit_get(search->is_reached.at, node);
}

static inline uint32_t search_parent(const struct search *search, uint32_t node)
{
    return search->parent.at[node] - 1;
}

/* The parent of the node at a place, in any search. */
uint32_t search_parent_at(const struct search *search, size_t place);

/* The nodes from where the search began to one that was reached. */
bool search_trail(struct search *search, uint32_t node, u32_array *trail, struct error *error);

static inline void reverse_nodes(uint32_t *nodes, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        uint32_t swapped = nodes[i];
        nodes[i] = nodes[count - 1 - i];
        nodes[count - 1 - i] = swapped;
    }
}
