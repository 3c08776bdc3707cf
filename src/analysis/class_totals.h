/* Counts and sizes for groups of types: single classes, packages, or a loader's classes. */
#pragma once

#include "analysis/dominators/tree.h"

struct group_total {
    struct amount reachable;
    /* The sum over the members that no other member dominates, so nesting counts once. */
    uint64_t retained;
    struct amount garbage;
};

typedef ARRAY(struct group_total) group_totals;

/* The group for what is not asked about. Nodes of no size go here too, whatever their type. */
#define LEFT_OUT 0

/* `group_of_type` gives every type a group below `group_count`. */
bool total_groups(const struct heap *heap, const struct tree *tree, const uint32_t *group_of_type,
                  uint32_t group_count, unsigned threads, group_totals *totals,
                  struct error *error);

/* What would be freed if every object of the chosen types went at once. This adds to the sum of
 * retained sizes what those objects hold only jointly, and takes a walk of the whole graph. */
bool retained_together(const struct heap *heap, const struct tree *tree, const bitset *types,
                       struct amount *freed, struct error *error);
