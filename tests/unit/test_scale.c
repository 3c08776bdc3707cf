/* Packed columns, numbers past 2^31 and 2^32, and the memory that a container allows. */
#include "support.h"

#include "analysis/dominators/dominators.h"
#include "analysis/dominators/tree.h"
#include "base/os.h"
#include "base/private_file.h"
#include "base/u32_lists.h"
#include "heap/index_file.h"

#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#define PAST_2_31 ((1U << 31) + 4096)
#define PAST_2_32 (((uint64_t)1 << 32) + 5)

static void give(void *numbers, size_t first, size_t count, uint64_t *values)
{
    memcpy(values, (const uint64_t *)numbers + first, count * sizeof *values);
}

TEST(a_packed_column_gives_back_numbers_of_every_width)
{
    uint64_t seed = 1;
    for (unsigned width = 0; width <= 64; width++) {
        SCOPED_ARRAY u64_array numbers = {0};
        SCOPED(packed_free) struct packed column = {0};
        SCOPED(packed_free) struct packed sums = {0};
        uint64_t largest = width ? UINT64_MAX >> (64 - width) : 0;
        size_t count = width == 20 ? 1200000 : width * 64 + random_below(&seed, 2);
        assert_ok(array_resize(&numbers, count + 1, &problem));
        for (size_t i = 0; i < count; i++)
            numbers.at[i] = ((uint64_t)random_below(&seed, UINT32_MAX) << 32 |
                             random_below(&seed, UINT32_MAX)) &
                            largest >> (i / 200 % 8);
        assert_ok(packed_build(&column, count, largest, give, numbers.at, 3, &problem) &&
                  packed_build_sums(&sums, count, largest, give, numbers.at, 3, &problem));
        uint64_t sum = 0;
        for (size_t i = 0; i <= count; sum += numbers.at[i++]) {
            assert_true(i == count || packed_get(&column, i) == numbers.at[i]);
            assert_true(packed_get(&sums, i) == sum);
        }
        uint64_t stretch[150];
        size_t first = random_below(&seed, count);
        size_t length = MIN(COUNT_OF(stretch), count - first);
        packed_read(&column, first, length, stretch);
        assert_true(memcmp(stretch, numbers.at + first, length * sizeof *stretch) == 0);
    }
}

TEST(a_narrow_column_gives_back_any_mixture_of_small_and_wide_numbers)
{
    uint64_t seed = 1;
    uint32_t numbers[100 * NARROW_BLOCK + 7];
    size_t half = (size_t)50 * NARROW_BLOCK;
    SCOPED(narrow_free) struct narrow column = {0};
    assert_ok(narrow_init(&column, COUNT_OF(numbers), &problem));
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        /* Blocks with none, some and all of their numbers wide. */
        bool is_wide = random_below(&seed, 3) < i / NARROW_BLOCK % 4;
        numbers[i] = is_wide ? NARROW_LIMIT + (random_below(&seed, INT32_MAX) >> i % 32)
                             : random_below(&seed, NARROW_LIMIT);
        column.bytes.at[i] = narrow_byte(numbers[i]);
    }
    narrow_add_wide(&column, half, COUNT_OF(numbers) - half, numbers + half);
    narrow_add_wide(&column, 0, half, numbers);
    narrow_finish(&column);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        assert_int_equal(narrow_get(&column, i), numbers[i]);
}

TEST(a_list_of_a_few_sorted_runs_is_sorted_like_any_other)
{
    uint64_t seed = 1;
    for (uint32_t runs = 0; runs < 7; runs++) {
        SCOPED_ARRAY u32_array list = {0};
        SCOPED_ARRAY u32_array expected = {0};
        for (uint32_t run = 0; run < runs; run++)
            for (uint32_t left = 1 + random_below(&seed, 5000), value = run; left; left--)
                assert_ok(array_push(&list, &problem, value += random_below(&seed, 9)));
        assert_ok(array_append(&expected, list.at, list.count, &problem));
        array_sort(&expected, compare_u32);
        sort_u32(&list);
        for (size_t i = 0; i < list.count; i++)
            assert_int_equal(list.at[i], expected.at[i]);
    }
}

struct saving {
    u32_array early;
    u32_array late;
    struct columns columns;
    int fd;
};

static bool save_or_make(void *context, unsigned worker, size_t task, struct error *error)
{
    (void)worker;
    struct saving *saving = context;
    if (task)
        return index_file_write(saving->fd, 7, &saving->columns, &(struct work){.threads = 1},
                                error);
    bool made = array_resize(&saving->late, MIB, error) && array_push(&saving->late, error, 42);
    turn_pass(&saving->columns.late->turns);
    return made;
}

TEST(an_index_waits_for_its_last_columns_and_is_no_index_without_them)
{
    for (int are_made = 0; are_made < 2; are_made++) {
        struct late_columns late = {1, .turns = FIRST_TURN, .are_made = are_made};
        struct saving saving = {.columns.late = &late};
        struct work work = {.threads = 1};
        SCOPED(index_mapping_free) struct index_mapping mapping = {0};
        columns_add(&saving.columns, &saving.early);
        columns_add(&saving.columns, &saving.late);
        assert_ok(array_push(&saving.early, &problem, 41) &&
                  private_file_unnamed(P_tmpdir, &saving.fd, &problem));
        assert_int_equal(parallel_for(2, 2, save_or_make, &saving, &problem), are_made);
        columns_free(&saving.columns);
        assert_int_equal(index_file_load(saving.fd, 7, &saving.columns, false, &work, &mapping),
                         are_made);
        assert_true(!are_made || (saving.early.at[0] == 41 && saving.late.at[MIB] == 42));
        close(saving.fd);
    }
}

/* As if so many items came before the array's own. */
#define SHIFTED(at, by) ((void *)((uintptr_t)(at) - (uintptr_t)(by) * sizeof *(at)))

static struct packed far_column(struct packed *own, uint64_t *values, size_t count)
{
    assert_ok(packed_build(own, count, UINT64_MAX, give, values, 1, &problem));
    struct packed far = *own;
    far.blocks.at = SHIFTED(own->blocks.at, PAST_2_31 / PACKED_BLOCK);
    far.count += PAST_2_31;
    return far;
}

TEST(edges_and_subtrees_are_found_past_2_to_the_31_nodes_and_2_to_the_32_edges)
{
    SCOPED(packed_free) struct packed firsts = {0};
    uint32_t targets[] = {7, PAST_2_31 + 1, 9};
    struct graph graph = {.packed_first_edge = far_column(
                              &firsts, (uint64_t[]){PAST_2_32, PAST_2_32 + 2, PAST_2_32 + 3}, 3)};
    graph.targets.at = SHIFTED(targets, PAST_2_32);
    assert_ok(graph.packed_first_edge.count && graph_node_count(&graph) == PAST_2_31 + 2);
    assert_ptr_equal(graph_edges(&graph, PAST_2_31 + 1).begin, targets + 2);
    assert_true(graph_has_edge(&graph, PAST_2_31, PAST_2_31 + 1));
    assert_false(graph_has_edge(&graph, PAST_2_31, 9));

    SCOPED(packed_free) struct packed bytes = {0};
    uint64_t before[302];
    for (size_t i = 0; i < COUNT_OF(before); i++)
        before[i] = i * PAST_2_32;
    uint8_t few[301] = {NARROW_LIMIT};
    uint32_t first_wide[] = {1};
    uint32_t wide[] = {0, 300};
    struct tree tree = {.bytes_before = far_column(&bytes, before, COUNT_OF(before))};
    tree.descendants.bytes.at = SHIFTED(few, PAST_2_31);
    tree.descendants.first_wide.at = SHIFTED(first_wide, PAST_2_31 / NARROW_BLOCK);
    tree.descendants.wide.at = wide;
    assert_int_equal(tree_end(&tree, PAST_2_31), PAST_2_31 + 301);
    assert_int_equal(tree_retained(&tree, PAST_2_31), 301 * PAST_2_32);
    assert_int_equal(tree_heaviest_child(&tree, PAST_2_31, UINT32_MAX), PAST_2_31 + 1);
}

/* The nodes before them have no edges, so their part of each column is never touched. */
TEST(dominators_are_found_among_nodes_past_2_to_the_31)
{
#ifdef __SANITIZE_THREAD__
    skip(); /* it has one thread, and gigabytes of shadow */
#endif
    static const uint32_t EDGES[][2] = {{0, 1}, {1, 2}, {1, 3}, {2, 4}, {3, 4}, {4, 5}, {4, 1}};
    static const uint32_t DOMINATORS[] = {0, 0, 1, 1, 1, 4};
    SCOPED(graph_free) struct graph graph = {.root = PAST_2_31};
    SCOPED(dominators_free) struct dominators found = {0};
    assert_ok(array_resize(&graph.first_edge.low, (size_t)PAST_2_31 + 1, &problem) &&
              array_reserve(&graph.targets, 1, &problem));
    for (uint32_t node = 0; node < COUNT_OF(DOMINATORS); node++) {
        for (size_t i = 0; i < COUNT_OF(EDGES); i++)
            assert_ok(EDGES[i][0] != node ||
                      array_push(&graph.targets, &problem, PAST_2_31 + EDGES[i][1]));
        assert_ok(graph_end_node(&graph, &problem));
    }
    assert_ok(dominators_find(&graph, &(struct work){.threads = 1}, &found, &problem));
    assert_int_equal(found.node.count, COUNT_OF(DOMINATORS));
    for (size_t i = 0; i < found.node.count; i++)
        assert_int_equal(found.node.at[found.dominator.at[i]] - PAST_2_31,
                         DOMINATORS[found.node.at[i] - PAST_2_31]);
}

/* Pairs of a path and its text, then NULL. */
static uint64_t free_memory_with(const char *const *files)
{
    char root[] = P_tmpdir "/holdfast-XXXXXX";
    char path[PATH_MAX];
    assert_ok(mkdtemp(root));
    for (const char *const *file = files; *file; file += 2) {
        snprintf(path, sizeof path, "%s/%s", root, *file);
        assert_ok(private_folder_create(dirname(path), &problem));
        snprintf(path, sizeof path, "%s/%s", root, *file);
        FILE *out = fopen(path, "w");
        assert_ok(out && fputs(file[1], out) >= 0 && fclose(out) == 0);
    }
    uint64_t bytes = os_free_memory(root);
    for (const char *const *file = files; *file; file += 2) {
        snprintf(path, sizeof path, "%s/%s", root, *file);
        while (strlen(path) >= strlen(root) && remove(path) == 0)
            *strrchr(path, '/') = '\0';
    }
    return bytes;
}

#define MACHINE "proc/meminfo", "MemTotal: 900 kB\nMemFree: 1 kB\nMemAvailable:    800 kB\n"

TEST(free_memory_is_the_least_that_the_machine_and_each_group_allow)
{
    assert_int_equal(free_memory_with((const char *[]){MACHINE, NULL}), 800 * KIB);
    assert_int_equal(
        free_memory_with((const char *[]){
            MACHINE, "proc/self/cgroup", "0::/pod/app\n", "sys/fs/cgroup/pod/app/memory.max",
            "max\n", "sys/fs/cgroup/pod/memory.max", "5000\n", "sys/fs/cgroup/pod/memory.stat",
            "anon_thp 9\nanon 1000\nfile 3000\nshmem 100\n", NULL}),
        3900);
    /* Version 1, in a container that has its own group mounted at the top. */
    assert_int_equal(free_memory_with((const char *[]){MACHINE, "proc/self/cgroup",
                                                       "5:cpu:/x\n4:memory:/docker/abc\n0::/\n",
                                                       "sys/fs/cgroup/memory/memory.limit_in_bytes",
                                                       "7000\n", "sys/fs/cgroup/memory/memory.stat",
                                                       "total_rss_huge 5\ntotal_rss 2000\n", NULL}),
                     5000);
}

#define GROUPS "proc/self/cgroup"
#define MOUNTS "proc/self/mountinfo"
#define ASSERT_FREE(bytes, ...) \
    assert_int_equal(free_memory_with((const char *[]){MACHINE, __VA_ARGS__, NULL}), bytes)

// NOLINTBEGIN(bugprone-suspicious-missing-comma): a file has several lines
TEST(a_memory_controller_is_found_however_it_is_mounted)
{
    /* It shares a hierarchy, which is mounted anywhere, and a group above has the lower limit. */
    ASSERT_FREE(4000, GROUPS, "5:name=memory:/y\n4:cpu,memory,pids:/x/a:b\n", MOUNTS,
                "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
                "2 1 0:2 / /named rw - cgroup none rw,name=memory\n"
                "3 1 0:3 / /my\\040groups rw shared:9 master:2 - cgroup none rw,cpu,memory,pids\n",
                "named/y/memory.limit_in_bytes", "1\n", "named/x/memory.limit_in_bytes", "1\n",
                "my groups/x/a:b/memory.limit_in_bytes", "9000\n",
                "my groups/x/memory.limit_in_bytes", "5000\n", "my groups/x/memory.stat",
                "total_rss 1000\n");
    ASSERT_FREE(7000, GROUPS, "4:cpu,memory:/x\n", "sys/fs/cgroup/memory/x/memory.limit_in_bytes",
                "7000\n");

    /* Only the container's part is mounted. It has a child of its own name, and a limit above it.
     */
    ASSERT_FREE(5500, GROUPS, "4:memory:/pod\n", MOUNTS,
                "2 1 0:3 /po /other rw - cgroup none rw,memory\n"
                "3 1 0:3 /pod /cg rw - cgroup none rw,memory\n",
                "other/memory.limit_in_bytes", "1\n", "cg/pod/memory.limit_in_bytes", "1\n",
                "cg/memory.limit_in_bytes", "9223372036854771712\n", "cg/memory.stat",
                "hierarchical_memory_limit 6000\ntotal_rss 500\n");
    ASSERT_FREE(800 * KIB, GROUPS, "4:memory:/x\n", MOUNTS,
                "3 1 0:3 / /cg rw - cgroup none memory\n", "cg/memory.limit_in_bytes", "1\n",
                "cg/memory.use_hierarchy", "0\n");

    /* In a namespace: its own mount, one from outside, and after we were moved out of it. */
    ASSERT_FREE(3000, GROUPS, "0::/\n", MOUNTS, "3 1 0:3 / /cg rw - cgroup2 none rw\n",
                "cg/memory.max", "8000\n", "cg/memory.high", "3000\n");
    ASSERT_FREE(8000, GROUPS, "0::/app\n", MOUNTS, "3 1 0:3 /../.. /cg rw - cgroup2 none rw\n",
                "cg/memory.max", "8000\n", "cg/app/memory.max", "1\n");
    ASSERT_FREE(800 * KIB, GROUPS, "0::/../app\n", MOUNTS, "3 1 0:3 / /cg rw - cgroup2 none rw\n",
                "cg/memory.max", "1\n");
}
// NOLINTEND(bugprone-suspicious-missing-comma)

TEST(a_spill_that_no_disk_could_hold_is_refused_beforehand)
{
    array_set_budget(GIB, P_tmpdir);
    assert_ok(array_expect(GIB, &problem));
    assert_false(array_expect((uint64_t)1 << 60, &problem));
    array_set_budget(0, NULL);
    assert_non_null(strstr(problem.message, "must spill to " P_tmpdir));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_packed_column_gives_back_numbers_of_every_width),
        cmocka_unit_test(a_narrow_column_gives_back_any_mixture_of_small_and_wide_numbers),
        cmocka_unit_test(a_list_of_a_few_sorted_runs_is_sorted_like_any_other),
        cmocka_unit_test(an_index_waits_for_its_last_columns_and_is_no_index_without_them),
        cmocka_unit_test(edges_and_subtrees_are_found_past_2_to_the_31_nodes_and_2_to_the_32_edges),
        cmocka_unit_test(dominators_are_found_among_nodes_past_2_to_the_31),
        cmocka_unit_test(free_memory_is_the_least_that_the_machine_and_each_group_allow),
        cmocka_unit_test(a_memory_controller_is_found_however_it_is_mounted),
        cmocka_unit_test(a_spill_that_no_disk_could_hold_is_refused_beforehand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
