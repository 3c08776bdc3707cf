/* Telling a leak from growth that ends, by a holder's sizes after equal rounds of work.
 *
 * Start-up, the compiler and a cache that fills all make the early rounds grow, so it is the later
 * ones that count. Rates are medians, which neither a table that doubles nor a request that was in
 * flight can move. */
#pragma once

#include "base/array.h"

/* Fewer sizes than this show no trend. */
#define FEWEST_FOR_TREND 3
#define MOST_FOR_TREND 1000

enum trend {
    TREND_UNEVEN,   /* it went up and down, or up in a few jumps */
    TREND_LEVELLED, /* it has stopped */
    TREND_SLOWING,  /* as a cache does when more and more lookups hit */
    TREND_STEADY,
};

/* The figures are the sizes, and lie `stride` bytes apart. There are at most MOST_FOR_TREND. */
enum trend trend_of(const uint64_t *figures, size_t stride, size_t count);

/* The bytes a round that the later rounds added. There are at least two sizes. */
double late_rate(const uint64_t *figures, size_t count);

/* Whether a collection's rise may only be that of a full cache, whose entries differ in size and
 * replace each other. `members` has the number of its entries beside each size. */
bool may_be_turnover(const uint64_t *figures, const uint64_t *members, size_t count);

/* Whether it has yet to come to rest, and adds at least so many bytes a round. */
bool may_go_on(const uint64_t *figures, size_t count, double least_rate);

/* Whether the number of a holder's entries rises by the same in each late round. That shows a leak
 * whose bytes are not steady: V8 and CPython both shrink a class's first instances as they learn
 * what fields it has. */
bool multiplies_evenly(const uint64_t *members, size_t count);

/* What that rate comes to over all rounds, but no more than did grow. A warm-up is not in it. */
uint64_t lasting_growth(const uint64_t *figures, size_t count);

const char *trend_name(enum trend trend);
