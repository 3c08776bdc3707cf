/* Finding the holders that grew between two dumps, and their sizes in others. */
#pragma once

#include "analysis/growth/matching.h"
#include "analysis/suspects/accumulations.h"

/* What has grown deeper than this is charged to the holder at this depth. */
#define DEEPEST_GROWTH 100

/* A reference that a route takes this often is a link of one structure. */
#define MOST_REPEATS 6

/* The keys of the kinds that lead from the root to a holder. */
struct route {
    uint64_t keys[DEEPEST_GROWTH];
    size_t length;
};

struct growth {
    struct route route;
    struct route former; /* where it was in the earlier dump, if it has moved; else empty */
    enum accumulation_kind kind;
    uint64_t type_key;
    u32_array nodes;  /* the holders in the later dump, all of one type */
    size_t enclosing; /* the index of the growth that it lies within, or SIZE_MAX */
    uint64_t before;  /* the two weights include those of any growths within */
    uint64_t after;
};

typedef ARRAY(struct growth) growth_list;

/* Finds the innermost holders that account for at least `threshold` bytes of growth each.
 * With `follows_trend`, an object that has gained several named fields is the holder of them all,
 * since each came in one step and only their number can grow steadily. */
bool find_growth(const struct spanning_tree *earlier, const struct spanning_tree *later,
                 uint64_t threshold, bool follows_trend, growth_list *found, struct error *error);
void growth_list_free(growth_list *list);

/* Sets `weights[i]` to the weight of the ith growth's holders in a third dump. */
bool weigh_growth(const growth_list *list, const struct spanning_tree *spanning, uint64_t *weights,
                  struct error *error);
