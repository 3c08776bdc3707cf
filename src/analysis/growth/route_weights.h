/* The weight of every holder in each of a series of dumps, so that the dumps between the first and
 * the last need not be kept. A holder is known by a hash of its route, and nothing here is the
 * program's data. */
#pragma once

#include "analysis/growth/growth.h"

struct route_weights {
    struct map row_of_route;
    ARRAY(u64_array) dumps; /* by row; a dump lacks the rows of routes that were found later */
};

/* Adds a dump. A holder of less than `least` bytes counts as none. */
bool route_weights_add(struct route_weights *weights, const struct spanning_tree *spanning,
                       uint64_t least, struct error *error);
void route_weights_free(struct route_weights *weights);

static inline uint64_t route_weight_at(const struct route_weights *weights, size_t dump, size_t row)
{
    return row < weights->dumps.at[dump].count ? weights->dumps.at[dump].at[row] : 0;
}

/* As `weigh_growth` gives it. */
uint64_t weight_of_growth(const struct route_weights *weights, size_t dump,
                          const struct growth *growth);
