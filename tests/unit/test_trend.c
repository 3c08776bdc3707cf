/* Simulated holders, whose nature is known, through the 20 rounds that `diff --between` may run. */
#include "support.h"

#include "analysis/growth/trend.h"

#define ROUNDS 20
#define WARM_UP 2
#define TRIALS 500

struct holder {
    uint64_t seed;
    unsigned requests;    /* a round, at most */
    unsigned unevenness;  /* by how many percent a round may fall short of that */
    unsigned leaked;      /* bytes a request */
    unsigned slot;        /* bytes of a table that doubles, for each leaked object */
    unsigned bound;       /* entries of a cache beside that */
    bool has_random_keys; /* so that the cache fills ever more slowly */
    unsigned noise;       /* bytes that come and go */
    unsigned period;      /* rounds after which what leaked is cleared; 0 for never */
};

static void simulate(struct holder holder, uint64_t sizes[ROUNDS + 1])
{
    uint64_t objects = 0;
    uint64_t capacity = 16;
    uint64_t entries = 0;
    for (unsigned round = 1; round <= WARM_UP + ROUNDS; round++) {
        unsigned requests =
            holder.requests - random_below(&holder.seed, holder.requests * holder.unevenness / 100);
        objects = (holder.period && round % holder.period == 0 ? 0 : objects) + requests;
        while (capacity < objects)
            capacity *= 2;
        for (unsigned i = 0; i < requests && entries < holder.bound; i++)
            entries +=
                !holder.has_random_keys || random_below(&holder.seed, holder.bound) >= entries;
        if (round >= WARM_UP)
            sizes[round - WARM_UP] = objects * holder.leaked + capacity * holder.slot +
                                     entries * 100 + random_below(&holder.seed, holder.noise);
    }
}

/* In how many of the trials it is found steady. */
static unsigned times_steady(struct holder holder, size_t count)
{
    unsigned steady = 0;
    for (unsigned trial = 0; trial < TRIALS; trial++) {
        uint64_t sizes[ROUNDS + 1];
        holder.seed = trial * 7919ULL;
        simulate(holder, sizes);
        steady += trend_of(sizes, sizeof *sizes, count) == TREND_STEADY;
    }
    return steady;
}

TEST(an_even_leak_is_steady_at_any_count_and_wherever_its_table_doubles)
{
    for (unsigned requests = 1; requests < 2000; requests += requests / 3 + 1)
        for (size_t count = 4; count <= ROUNDS + 1; count++) {
            uint64_t sizes[ROUNDS + 1];
            simulate((struct holder){.requests = requests, .leaked = 24, .slot = 32}, sizes);
            assert_int_equal(trend_of(sizes, sizeof *sizes, count), TREND_STEADY);
        }
}

TEST(a_leak_is_steady_under_an_uneven_load_and_noise)
{
    struct holder leak = {.requests = 200, .unevenness = 50, .leaked = 24, .slot = 8};
    assert_in_range(times_steady(leak, ROUNDS + 1), TRIALS * 99 / 100, TRIALS);
    assert_in_range(times_steady(leak, 6), TRIALS * 85 / 100, TRIALS);
    leak.noise = 200 * 24;
    assert_in_range(times_steady(leak, ROUNDS + 1), TRIALS * 97 / 100, TRIALS);
}

TEST(a_cache_in_the_same_holder_neither_hides_a_leak_nor_adds_to_it)
{
    for (unsigned bound = 0; bound <= 2400; bound += 100) {
        uint64_t sizes[ROUNDS + 1];
        simulate((struct holder){.requests = 200, .leaked = 24, .bound = bound}, sizes);
        assert_int_equal(trend_of(sizes, sizeof *sizes, ROUNDS + 1), TREND_STEADY);
        assert_int_equal(lasting_growth(sizes, ROUNDS + 1), ROUNDS * 200 * 24);
    }
}

TEST(an_array_that_only_doubles_is_steady)
{
    unsigned steady = 0;
    for (unsigned requests = 100; requests < 200; requests++) {
        uint64_t sizes[ROUNDS + 1];
        simulate((struct holder){.requests = requests, .slot = 8}, sizes);
        steady += trend_of(sizes, sizeof *sizes, ROUNDS + 1) == TREND_STEADY;
    }
    assert_in_range(steady, 100, 100);
}

TEST(a_cache_that_fills_within_the_run_is_not_steady)
{
    for (unsigned rounds = 1; rounds <= WARM_UP + ROUNDS - 3; rounds++) {
        struct holder cache = {.requests = 200, .bound = rounds * 200, .noise = 2000};
        assert_in_range(times_steady(cache, ROUNDS + 1), 0, TRIALS / 100);
    }
}

TEST(a_cache_that_fills_ever_more_slowly_is_not_steady)
{
    for (unsigned bound = 200; bound <= 3200; bound *= 2) {
        struct holder cache = {.requests = 200, .bound = bound, .has_random_keys = true};
        assert_in_range(times_steady(cache, ROUNDS + 1), 0, TRIALS / 100);
    }
}

TEST(what_comes_and_goes_is_not_steady)
{
    assert_int_equal(times_steady((struct holder){.noise = 100000}, ROUNDS + 1), 0);
    assert_in_range(times_steady((struct holder){.noise = 100000}, 6), 0, TRIALS / 100);
    for (unsigned period = 2; period <= 16; period++)
        assert_int_equal(
            times_steady((struct holder){.requests = 200, .leaked = 24, .period = period},
                         ROUNDS + 1),
            0);
}

TEST(a_full_cache_that_happens_to_rise_is_turnover)
{
    const uint64_t FULL[] = {500, 1000, 1400, 1400, 1399, 1400};
    const uint64_t MORE[] = {1380, 1390, 1400, 1410, 1430, 1445};
    const uint64_t BY_CHANCE[] = {50000, 100000, 140000, 141000, 143000, 144500};
    const uint64_t EVENLY[] = {50000, 100000, 140000, 141000, 142000, 143000};
    const uint64_t BY_FAR[] = {50000, 100000, 140000, 240000, 440000, 590000};
    assert_true(may_be_turnover(BY_CHANCE, FULL, 6));
    assert_false(may_be_turnover(BY_CHANCE, MORE, 6));
    assert_false(may_be_turnover(EVENLY, FULL, 6));
    assert_false(may_be_turnover(BY_FAR, FULL, 6));
}

TEST(one_flat_round_does_not_end_the_run_but_two_do)
{
    const uint64_t SIZES[] = {1000, 2000, 3000, 4000, 5000, 6000, 6000, 6000};
    assert_true(may_go_on(SIZES, 7, 1));
    assert_false(may_go_on(SIZES, 8, 1));
    assert_false(may_go_on(SIZES, 6, 2000));
}

TEST(entries_multiply_evenly_only_while_they_do_not_stop)
{
    const uint64_t MEMBERS[] = {3, 4, 5, 6, 7, 8, 8};
    assert_true(multiplies_evenly(MEMBERS, 6));
    assert_false(multiplies_evenly(MEMBERS, 7));
}

TEST(each_way_of_not_being_steady_has_its_name)
{
    const struct {
        enum trend trend;
        uint64_t sizes[6];
    } CASES[] = {
        {TREND_LEVELLED, {100, 200, 300, 400, 400, 400}},
        {TREND_SLOWING, {100, 500, 700, 800, 850, 875}},
        {TREND_UNEVEN, {100, 200, 300, 350, 352, 410}}, /* a full cache, whose table is rebuilt */
        {TREND_UNEVEN, {100, 500, 200, 600, 300, 700}},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_int_equal(trend_of(CASES[i].sizes, sizeof(uint64_t), 6), CASES[i].trend);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_even_leak_is_steady_at_any_count_and_wherever_its_table_doubles),
        cmocka_unit_test(a_leak_is_steady_under_an_uneven_load_and_noise),
        cmocka_unit_test(a_cache_in_the_same_holder_neither_hides_a_leak_nor_adds_to_it),
        cmocka_unit_test(an_array_that_only_doubles_is_steady),
        cmocka_unit_test(a_cache_that_fills_within_the_run_is_not_steady),
        cmocka_unit_test(a_cache_that_fills_ever_more_slowly_is_not_steady),
        cmocka_unit_test(what_comes_and_goes_is_not_steady),
        cmocka_unit_test(a_full_cache_that_happens_to_rise_is_turnover),
        cmocka_unit_test(one_flat_round_does_not_end_the_run_but_two_do),
        cmocka_unit_test(entries_multiply_evenly_only_while_they_do_not_stop),
        cmocka_unit_test(each_way_of_not_being_steady_has_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
