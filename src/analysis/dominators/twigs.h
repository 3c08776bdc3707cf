/* Takes part of a depth-first search on all cores.
 *
 * A twig is what an edge leads to, if there is no join in it that the search has yet to visit. The
 * elements of a large collection mostly are twigs. No twig can affect another, so they are walked
 * side by side, and then numbered just as the search would have numbered them. */
#pragma once

#include "analysis/dominators/semi_nca.h"

/* It is not worth trying for fewer edges of one node. */
#define FEWEST_TWIGS 1024

/* Starts zeroed but for the first two. */
struct twigs {
    unsigned threads;
    uint64_t next_try; /* a number; each failure puts it off for longer than it took */
    uint64_t pause;
    size_t tasks; /* for the next try, beyond the first */
    ARRAY(struct twig_walker) walkers;

    /* Left for the search: of the twigs' edges to each visited join, at least the last. */
    ARRAY(struct pending) notes;
};

/* `count` is the next number that the search will give. */
HOT_INLINE bool twigs_are_likely(const struct twigs *twigs, const struct solver *solver,
                                 uint32_t count)
{
    const struct pending *stack = solver->stack.at;
    size_t height = solver->stack.count;
    return count >= twigs->next_try && height >= FEWEST_TWIGS &&
           stack[height - FEWEST_TWIGS].source == stack[height - 1].source;
}

/* Takes edges off the stack for as long as they lead to twigs, or for a good while. The solver's
 * arrays have room for every node. */
bool twigs_walk(struct twigs *twigs, struct solver *solver, uint32_t *count, struct error *error);
void twigs_free(struct twigs *twigs);
