#include "analysis/growth/trend.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#define FEWEST_LATE_ROUNDS 3

/* Of all pairs of sizes, as in the Mann-Kendall test: the share that must rise in the later half
 * and in the last third, and the share that may fall, but for those of a long run's first quarter.
 */
#define LEAST_RISING 0.85
#define MOST_FALLING 0.1

/* A rise of less than this share of a late round's is noise. */
#define LEAST_RISE 0.2

/* Late falls, but for the largest, may come to this share of the late growth. */
#define MOST_LOST 0.25

/* The last rounds must keep this much of the late rate. */
#define LEAST_KEPT 0.4

/* Growth is slowing if each third of the run keeps less than this of the rate before it. */
#define SLOWING 0.8

/* Unless three in four of the last third's rounds, of which there must be so many, are this alike.
 * That is a leak beside something that has filled. */
#define FEWEST_EVEN_ROUNDS 4
#define EVEN 0.05

/* A holder is at rest once it grows by less than this share of its rate over the whole run. One
 * such round may only lie between two steps. */
#define AT_REST 0.1
#define FEWEST_RESTING_ROUNDS 2

/* So many entries that replace each other do not change their total by this share. */
#define FEWEST_ENTRIES 16
#define MOST_TURNOVER 0.25

/* An array of numbers grows only when it is full, and then by a share of its size. */
#define FEWEST_STAIRS 3
#define LEAST_STAIR_RATIO 1.25
#define LEAST_LAST_STAIR 2048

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

/* The share of the pairs of sizes, from that one on, whose change has the sign and passes the
 * margin. */
static double share_of_pairs(const struct sizes *sizes, size_t from, double sign, double margin)
{
    size_t matching = 0;
    size_t pairs = 0;
    for (size_t i = from; i < sizes->rounds; i++)
        for (size_t j = i + 1; j <= sizes->rounds; j++, pairs++)
            matching += sign * change(sizes, i, j) > margin;
    return (double)matching / (double)MAX(pairs, 1);
}

/* One fall may be from a snapshot in which something else was nearer to the holder's objects. */
static double lesser_falls(const struct sizes *sizes, size_t from)
{
    double sum = 0;
    double largest = 0;
    for (size_t i = from; i < sizes->rounds; i++) {
        double fall = MAX(change(sizes, i + 1, i), 0);
        sum += fall;
        largest = MAX(largest, fall);
    }
    return sum - largest;
}

static bool rises_from(const struct sizes *sizes, size_t late)
{
    size_t end = sizes->rounds;
    double rate = rate_between(sizes, late, end);
    return rate > 0 && share_of_pairs(sizes, late, 1, LEAST_RISE * rate) >= LEAST_RISING &&
           share_of_pairs(sizes, end - MAX(1, end / 3), 1, LEAST_RISE * rate) >= LEAST_RISING &&
           share_of_pairs(sizes, end / 8 * 2, -1, 0) <= MOST_FALLING &&
           lesser_falls(sizes, late) <= MOST_LOST * rate * (double)(end - late);
}

static bool is_even_from(const struct sizes *sizes, size_t from)
{
    size_t rounds = sizes->rounds - from;
    double usual = median_rate(sizes, from, sizes->rounds, 1);
    size_t alike = 0;
    for (size_t i = from; i < sizes->rounds; i++)
        alike += fabs(change(sizes, i, i + 1) - usual) < EVEN * usual;
    return 4 * alike >= 3 * rounds;
}

static bool slows_over(const struct sizes *sizes, size_t span)
{
    size_t end = sizes->rounds;
    size_t third = end / 3;
    double middle = median_rate(sizes, third, end - third, span);
    return middle < SLOWING * median_rate(sizes, 0, third, span) &&
           median_rate(sizes, end - third, end, span) < SLOWING * middle;
}

/* Noise misleads the rate over single rounds, and a table's doubling that over several. */
static bool is_slowing(const struct sizes *sizes)
{
    size_t third = sizes->rounds / 3;
    return third && slows_over(sizes, 1) && slows_over(sizes, (third + 1) / 2);
}

/* How many times it has jumped, if it did nothing else, each jump was larger than the one before,
 * and the last was in a late round. Otherwise 0. */
static size_t count_stairs(const struct sizes *sizes)
{
    size_t stairs = 0;
    size_t latest = 0;
    double height = 0;
    for (size_t round = 1; round <= sizes->rounds; round++) {
        double step = change(sizes, round - 1, round);
        if (step == 0)
            continue;
        if (step < LEAST_STAIR_RATIO * height)
            return 0;
        height = step;
        latest = round;
        stairs++;
    }
    return latest >= sizes->rounds - late_rounds(sizes->rounds) && height >= LEAST_LAST_STAIR
               ? stairs
               : 0;
}

/* In a short run, a few jumps may grow by chance. */
static bool climbs_stairs(const struct sizes *sizes)
{
    size_t stairs = count_stairs(sizes);
    return stairs >= FEWEST_STAIRS && 2 * stairs <= sizes->rounds;
}

enum trend trend_of(const uint64_t *figures, size_t stride, size_t count)
{
    assert(count <= MOST_FOR_TREND);
    if (count < FEWEST_FOR_TREND)
        return TREND_UNEVEN;
    const struct sizes sizes = {figures, stride / sizeof *figures, count - 1};
    size_t end = sizes.rounds;
    size_t late = end - late_rounds(end);
    size_t last = end - MAX(1, late_rounds(end) / 3);
    double last_rate = change(&sizes, last, end) / (double)(end - last);
    if (rises_from(&sizes, late) && last_rate > 0) {
        bool fades = last_rate < LEAST_KEPT * rate_between(&sizes, late, end) || is_slowing(&sizes);
        bool is_even = end / 3 >= FEWEST_EVEN_ROUNDS && is_even_from(&sizes, end - end / 3);
        return fades && !is_even ? TREND_SLOWING : TREND_STEADY;
    }
    if (climbs_stairs(&sizes))
        return TREND_STEADY;
    double whole_rate = change(&sizes, 0, end) / (double)end;
    return fabs(last_rate) < AT_REST * whole_rate ? TREND_LEVELLED : TREND_UNEVEN;
}

double late_rate(const uint64_t *figures, size_t count)
{
    const struct sizes sizes = {figures, 1, count - 1};
    return climbs_stairs(&sizes)
               ? change(&sizes, 0, sizes.rounds) / (double)sizes.rounds
               : rate_between(&sizes, sizes.rounds - late_rounds(sizes.rounds), sizes.rounds);
}

bool may_be_turnover(const uint64_t *figures, const uint64_t *members, size_t count)
{
    const struct sizes sizes = {figures, 1, count - 1};
    size_t end = sizes.rounds;
    size_t late = end - late_rounds(end);
    return members[end] >= FEWEST_ENTRIES &&
           trend_of(members, sizeof *members, count) != TREND_STEADY &&
           !is_even_from(&sizes, late) &&
           rate_between(&sizes, late, end) * (double)(end - late) <
               MOST_TURNOVER * (double)figures[end] &&
           !climbs_stairs(&sizes);
}

bool may_go_on(const uint64_t *figures, size_t count, double least_rate)
{
    const struct sizes sizes = {figures, 1, count - 1};
    size_t end = sizes.rounds;
    if (count < FEWEST_FOR_TREND)
        return false;
    size_t last = MAX(FEWEST_RESTING_ROUNDS, end / 5);
    double last_rate = change(&sizes, end - last, end) / (double)last;
    double whole_rate = change(&sizes, 0, end) / (double)end;
    return (last_rate >= MAX(least_rate, AT_REST * whole_rate) &&
            late_rate(figures, count) >= least_rate) ||
           (count_stairs(&sizes) >= FEWEST_STAIRS - 1 && whole_rate >= least_rate);
}

bool multiplies_evenly(const uint64_t *members, size_t count)
{
    const struct sizes sizes = {members, 1, count - 1};
    return count > FEWEST_EVEN_ROUNDS &&
           trend_of(members, sizeof *members, count) == TREND_STEADY &&
           is_even_from(&sizes, sizes.rounds - late_rounds(sizes.rounds));
}

uint64_t lasting_growth(const uint64_t *figures, size_t count)
{
    const struct sizes sizes = {figures, 1, count - 1};
    double grown =
        MIN(change(&sizes, 0, sizes.rounds), late_rate(figures, count) * (double)sizes.rounds);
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
