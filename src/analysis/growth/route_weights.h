/* The weight of every holder in each of a series of dumps, so that the dumps between the first and
 * the last need not be kept. A holder is known by a hash of its route, and nothing here is the
 * program's data. */
#pragma once

#include "analysis/growth/growth.h"

/* For each holder, its weight in bytes and the count of its objects and those that they hold
 * directly. */
typedef ARRAY(struct amount) holder_amounts;

struct route_weights {
    struct map row_of_route;
    ARRAY(holder_amounts) dumps; /* by row; a dump lacks the rows of routes that were found later */
};

/* Adds a dump. A holder of less than `least` bytes counts as none. */
bool route_weights_add(struct route_weights *weights, const struct spanning_tree *spanning,
                       uint64_t least, struct error *error);
void route_weights_free(struct route_weights *weights);

static inline struct amount route_weight_at(const struct route_weights *weights, size_t dump,
                                            size_t row)
{
    return row < weights->dumps.at[dump].count ? weights->dumps.at[dump].at[row]
                                               : (struct amount){0};
}

/* Its bytes are as `weigh_growth` gives them. */
struct amount weight_of_growth(const struct route_weights *weights, size_t dump,
                               const struct growth *growth);
