#include "support.h"

#include "heap/id_map.h"

#define COUNT 20000

enum arrangement { ASCENDING, SHUFFLED, SERIAL_NUMBERS, SOME_UNALIGNED, IN_ZONES, SPARSE };

static void make_ids(uint64_t *ids, enum arrangement arrangement)
{
    uint64_t seed = arrangement;
    uint64_t id = 0x7fffff000;
    for (size_t i = 0; i < COUNT; i++) {
        if (arrangement == SERIAL_NUMBERS)
            id++;
        else if (arrangement == SPARSE)
            id += (uint64_t)(1 + random_below(&seed, 1000)) << 38;
        else
            id += 16 + 8 * (uint64_t)random_below(&seed, i % 100 ? 10 : 100000);
        if (arrangement == IN_ZONES && (i == COUNT / 10 || i == COUNT * 3 / 4))
            id += (uint64_t)1 << 45;
        ids[i] = id + (arrangement == SOME_UNALIGNED && i % 7 == 0 ? 4 : 0);
    }
    for (size_t i = 1; arrangement == SHUFFLED && i < COUNT; i++) {
        uint64_t *other = &ids[random_below(&seed, i + 1)];
        uint64_t swapped = *other;
        *other = ids[i];
        ids[i] = swapped;
    }
}

static void map_of_ids_free(struct id_map *map)
{
    struct columns columns = {0};
    id_map_list_columns(map, &columns);
    columns_free(&columns);
}

/* In stretches, as the threads of a scan would gather them. */
static void build(struct id_map *map, const uint64_t *ids, uint32_t count)
{
    SCOPED_ARRAY id_runs runs = {0};
    struct id_collector collector = {.runs = &runs};
    for (size_t i = 0; i < count; i++)
        assert_ok(id_collector_add(&collector, ids[i], &problem) &&
                  (i % 997 || id_collector_flush(&collector, &problem)));
    assert_ok(id_collector_flush(&collector, &problem));
    struct id_run_range all = {runs.at, runs.at + runs.count};
    assert_ok(id_map_build(map, &all, 1, count, &problem));
}

TEST(every_id_gives_its_place_in_the_file)
{
    static uint64_t ids[COUNT];
    for (enum arrangement arrangement = ASCENDING; arrangement <= SPARSE; arrangement++) {
        SCOPED(map_of_ids_free) struct id_map map = {0};
        make_ids(ids, arrangement);
        build(&map, ids, COUNT);
        for (uint32_t node = 0; node < COUNT; node++) {
            assert_int_equal(id_map_get(&map, ids[node]), node);
            if (arrangement != SERIAL_NUMBERS)
                assert_int_equal(id_map_get(&map, ids[node] + 8), NONE);
        }
        assert_int_equal(id_map_get(&map, 8), NONE);
        assert_int_equal(id_map_get(&map, UINT64_MAX - 7), NONE);
        assert_int_equal(map.totals.duplicates, 0);
        assert_int_equal(map.words.count == 0, arrangement == SPARSE);
        assert_int_equal(map.far_pages.count != 0, arrangement == IN_ZONES);
    }
}

TEST(the_first_of_two_objects_keeps_their_id)
{
    const uint64_t ids[] = {0x1000, 0x1010, 0x2001, 0x1010, 0x1020, 0x2001};
    SCOPED(map_of_ids_free) struct id_map map = {0};
    build(&map, ids, COUNT_OF(ids));
    assert_int_equal(id_map_get(&map, 0x1010), 1);
    assert_int_equal(id_map_get(&map, 0x2001), 2);
    assert_int_equal(id_map_get(&map, 0x1020), 4);
    assert_int_equal(map.totals.duplicates, 2);
}

TEST(a_gap_is_the_distance_to_the_next_address)
{
    const uint64_t ids[] = {0x100000f8, 0x10000000, 0x10000018, 0x10000208, 0x20000000};
    SCOPED(map_of_ids_free) struct id_map map = {0};
    build(&map, ids, COUNT_OF(ids));
    assert_int_equal(id_map_gap(&map, 0x10000000, 4096), 0x18);
    assert_int_equal(id_map_gap(&map, 0x100000f8, 4096), 0x110);
    assert_int_equal(id_map_gap(&map, 0x10000208, 4096), 0);
    assert_int_equal(id_map_gap(&map, 0x10000208, GIB), 0x20000000 - 0x10000208);
    assert_int_equal(id_map_gap(&map, 0x20000000, GIB), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_id_gives_its_place_in_the_file),
        cmocka_unit_test(the_first_of_two_objects_keeps_their_id),
        cmocka_unit_test(a_gap_is_the_distance_to_the_next_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
