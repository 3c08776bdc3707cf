#include "analysis/growth/trend.h"

#include <assert.h>
#include <stdlib.h>

#define FEWEST_LATE_ROUNDS 3

/* Of all pairs of sizes, as in the Mann-Kendall test: the share of the late ones that must rise,
 * and the share of all that may fall. */
#define LEAST_RISING 0.85
#define MOST_FALLING 0.1

/* The last rounds must keep this much of the late rate. */
#define LEAST_KEPT 0.5

/* Growth is slowing if each third of the run keeps less than this of the rate before it. */
#define SLOWING 0.8

struct sizes {
    const uint64_t *at;
    size_t step;
    size_t rounds;
};

static double change(const struct sizes *sizes, size_t from, size_t to)
{
    return (double)sizes->at[to * sizes->step] - (double)sizes->at[from * sizes->step];
}

static size_t late_rounds(size_t rounds)
{
    return MAX(MIN(rounds, FEWEST_LATE_ROUNDS), rounds / 2);
}

static int compare_doubles(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

/* The median growth a round between two sizes, over every stretch of `span` rounds. */
static double median_rate(const struct sizes *sizes, size_t from, size_t to, size_t span)
{
    double rates[MOST_FOR_TREND];
    size_t count = 0;
    for (size_t i = from; i + span <= to; i++)
        rates[count++] = change(sizes, i, i + span) / (double)span;
    qsort(rates, count, sizeof *rates, compare_doubles);
    return count ? (rates[(count - 1) / 2] + rates[count / 2]) / 2 : 0;
}

/* A stretch of several rounds evens out a load that comes in bursts. */
static double rate_between(const struct sizes *sizes, size_t from, size_t to)
{
    return median_rate(sizes, from, to, MAX(1, (to - from) / 4));
}

/* The share of the pairs of sizes, from that one on, whose change has the sign. */
static double share_of_pairs(const struct sizes *sizes, size_t from, double sign)
{
    size_t matching = 0;
    size_t pairs = 0;
    for (size_t i = from; i < sizes->rounds; i++)
        for (size_t j = i + 1; j <= sizes->rounds; j++, pairs++)
            matching += sign * change(sizes, i, j) > 0;
    return (double)matching / (double)MAX(pairs, 1);
}

static bool is_slowing(const struct sizes *sizes)
{
    size_t end = sizes->rounds;
    size_t third = end / 3;
    double middle = rate_between(sizes, third, end - third);
    return third && middle < SLOWING * rate_between(sizes, 0, third) &&
           rate_between(sizes, end - third, end) < SLOWING * middle;
}

enum trend trend_of(const uint64_t *at, size_t stride, size_t count)
{
    assert(count <= MOST_FOR_TREND);
    if (count < FEWEST_FOR_TREND)
        return TREND_UNEVEN;
    const struct sizes sizes = {at, stride / sizeof *at, count - 1};
    size_t end = sizes.rounds;
    size_t late = end - late_rounds(end);
    size_t last = end - MAX(1, late_rounds(end) / 3);
    double last_rate = change(&sizes, last, end) / (double)(end - last);
    bool rises = share_of_pairs(&sizes, late, 1) >= LEAST_RISING &&
                 share_of_pairs(&sizes, 0, -1) <= MOST_FALLING;
    if (rises && last_rate > 0)
        return last_rate < LEAST_KEPT * rate_between(&sizes, late, end) || is_slowing(&sizes)
                   ? TREND_SLOWING
                   : TREND_STEADY;
    double whole_rate = change(&sizes, 0, end) / (double)end;
    return MAX(last_rate, -last_rate) < whole_rate / 10 ? TREND_LEVELLED : TREND_UNEVEN;
}

double late_rate(const uint64_t *at, size_t count)
{
    const struct sizes sizes = {at, 1, count - 1};
    return rate_between(&sizes, sizes.rounds - late_rounds(sizes.rounds), sizes.rounds);
}

uint64_t lasting_growth(const uint64_t *at, size_t count)
{
    const struct sizes sizes = {at, 1, count - 1};
    double grown =
        MIN(change(&sizes, 0, sizes.rounds), late_rate(at, count) * (double)sizes.rounds);
    return (uint64_t)MAX(grown, 0);
}

const char *trend_name(enum trend trend)
{
    static const char *const NAMES[] = {[TREND_UNEVEN] = "uneven",
                                        [TREND_LEVELLED] = "levelled",
                                        [TREND_SLOWING] = "slowing",
                                        [TREND_STEADY] = "steady"};
    return NAMES[trend];
}
