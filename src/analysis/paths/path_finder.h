/* Finding the path to an object that a programmer would recognise.
 *
 * Every path to an object passes all its dominators, and from one to the next there is usually a
 * single reference, so most of a path takes no search. Where there is a choice near the root, the
 * application's static fields and its outermost frames go first: they say more than the shutdown
 * hook or the timer that may be a shorter way. The searches that this takes go on from where they
 * stopped, so any number of paths cost at most one pass each over the heap. */
#pragma once

#include "analysis/paths/paths.h"

struct path_finder {
    struct interpreter *interpreter;
    const struct heap *heap;
    const struct tree *tree;
    struct error *error;
    unsigned threads; /* 1, unless its owner has more to give */

    /* Each is zeroed until it is needed. */
    struct search from_application;
    struct search from_root;
    struct search nearby;

    u32_array trail; /* the nodes of the last path found, from the root on */
    u32_array scratch;

    /* Both by position; see `path_finder_expect_many`. */
    u32_array dominator;
    u64_array is_direct; /* a bit: its dominator refers to it */
};

bool path_finder_init(struct path_finder *finder, struct interpreter *interpreter,
                      const struct tree *tree, struct error *error);
void path_finder_free(struct path_finder *finder);

/* Gives back the memory of searches that have gone far. They begin again if they are needed. */
void path_finder_shrink(struct path_finder *finder);

/* A trail to a position passes over the siblings of each dominator. This makes one pass over the
 * heap in place of that, which repays for a thousand trails or more. */
bool path_finder_expect_many(struct path_finder *finder);

/* A search from the root that takes references in the finder's own order. */
bool path_finder_new_search(const struct path_finder *finder, struct search *search);

/* These leave the way to a reachable node in `trail`. The second is far cheaper. */
bool find_trail_to_node(struct path_finder *finder, uint32_t node);
bool find_trail_to_position(struct path_finder *finder, uint32_t position);

/* Goes on from the trail's end, which is at `position`, to a node that it dominates. */
bool extend_trail(struct path_finder *finder, uint32_t position, uint32_t node);

bool find_path_to_node(struct path_finder *finder, uint32_t node, struct path *path);
