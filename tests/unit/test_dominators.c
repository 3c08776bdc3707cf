/* The dominator tree against its definition: a node retains what is lost when it is taken out.
 * And the ways that large graphs are solved and searched, against the plain ways. */
#include "support.h"

#include "analysis/dominators/dominators.h"
#include "analysis/dominators/tree.h"
#include "analysis/paths/referrers.h"
#include "analysis/paths/search.h"
#include "heap/inspector.h"
#include "heap/rooting.h"

#include <stdio.h>
#include <string.h>

#define MOST_NODES 96
#define BIG 300000U

struct sample {
    struct heap heap;
    struct tree tree;
};

static void sample_free(struct sample *sample)
{
    struct columns columns = {0};
    heap_list_columns(&sample->heap, &columns);
    tree_list_columns(&sample->tree, &columns);
    columns_free(&columns);
    map_free(&sample->heap.names.by_hash);
}

static void add_edge(u64_array *edges, uint32_t from, uint32_t to)
{
    assert_ok(array_push(edges, &problem, pair_key(from, to)));
}

/* From near trees, in which most nodes are private, to dense graphs of nothing but joins. */
static void make_random_heap(struct heap *heap, uint64_t seed)
{
    uint32_t count = 1 + random_below(&seed, MOST_NODES - 1);
    uint32_t reach = 1 + random_below(&seed, random_below(&seed, 2) ? 3 : count);
    SCOPED_ARRAY u64_array edges = {0};
    for (uint32_t node = 1; node < count; node++)
        if (random_below(&seed, 8))
            add_edge(&edges, node - 1 - random_below(&seed, reach) % node, node);
    for (uint32_t extra = random_below(&seed, 1 + random_below(&seed, 3 * count)); extra; extra--)
        add_edge(&edges, random_below(&seed, count), random_below(&seed, count));
    for (size_t i = edges.count; i > 1; i--) {
        uint64_t *other = &edges.at[random_below(&seed, i)];
        uint64_t swapped = *other;
        *other = edges.at[i - 1];
        edges.at[i - 1] = swapped;
    }
    assert_ok(graph_from_edges(&heap->graph, count, &edges, &problem));

    heap->totals.object_count = heap->graph.root = count;
    for (uint32_t node = 0; node < count; node++) {
        /* Sizes that carry the running total past 32 bits. */
        struct shape shape = {.size = (uint64_t)random_below(&seed, 1U << 30) * 8, .count = 1};
        assert_ok(array_push(&heap->shapes, &problem, shape) &&
                  array_push(&heap->shape_of, &problem, node));
        struct weak_edge weak = {node, random_below(&seed, count),
                                 PHANTOM + random_below(&seed, 4)};
        assert_ok(random_below(&seed, 4) || array_push(&heap->weak_edges, &problem, weak));
        struct root root = {count, node, .category = ROOT_OTHER};
        assert_ok((node && random_below(&seed, 40)) || array_push(&heap->roots, &problem, root));
    }
    uint32_t inferred = 0;
    assert_ok(heap_add_root_nodes(heap, false, &inferred, &problem));
}

/* Marks what is reached without `removed`, through edges at least that strong. With `strong`, no
 * path that has left those nodes may come back to them. */
static void mark(const struct heap *heap, uint32_t removed, enum strength weakest,
                 const bool *strong, bool *reached)
{
    memset(reached, 0, MOST_NODES + 1);
    reached[heap->graph.root] = removed != heap->graph.root;
    for (bool grew = true; grew;) {
        grew = false;
        for (uint32_t node = 0; node <= heap->graph.root; node++) {
            struct edge_range edges = graph_edges(&heap->graph, node);
            for (const uint32_t *to = edges.begin; reached[node] && to < edges.end; to++)
                if (!reached[*to] && *to != removed && (!strong || strong[node] || !strong[*to]))
                    grew = reached[*to] = true;
        }
        for (size_t i = 0; i < heap->weak_edges.count; i++) {
            struct weak_edge edge = heap->weak_edges.at[i];
            if (reached[edge.from] && !reached[edge.to] && edge.to != removed &&
                edge.strength >= weakest && !(strong && strong[edge.to]))
                grew = reached[edge.to] = true;
        }
    }
}

static void check_against_brute_force(const struct heap *heap, const struct tree *tree)
{
    bool strong[MOST_NODES + 1];
    bool all[MOST_NODES + 1];
    bool without[MOST_NODES + 1];
    enum strength best[MOST_NODES + 1] = {0};
    for (enum strength strength = PHANTOM; strength <= STRONG; strength++) {
        mark(heap, NONE, strength, NULL, strong);
        for (uint32_t node = 0; node <= heap->graph.root; node++)
            best[node] = strong[node] ? strength : best[node];
    }
    mark(heap, NONE, PHANTOM, strong, all);

    for (uint32_t node = 0; node <= heap->graph.root; node++) {
        uint32_t position = tree_position_of(tree, node);
        assert_int_equal(strength_of(&tree->strength, node), best[node]);
        assert_int_equal(position != NONE, all[node]);
        if (position == NONE)
            continue;
        mark(heap, node, PHANTOM, strong, without);
        uint64_t lost_bytes = 0;
        uint32_t lost_count = 0;
        for (uint32_t other = 0; other <= heap->graph.root; other++) {
            lost_count += all[other] && !without[other];
            lost_bytes += all[other] && !without[other] ? heap_shallow_size(heap, other) : 0;
        }
        assert_int_equal(tree_retained(tree, position), lost_bytes);
        assert_int_equal(tree_end(tree, position) - position, lost_count);
        for (uint32_t inside = position; inside < tree_end(tree, position); inside++)
            assert_false(without[tree->node.at[inside]]);
    }
}

static const char *broken_invariant(const struct sample *sample)
{
    const char *broken = NULL;
    assert_ok(tree_verify(&sample->tree, &sample->heap, &broken, &problem));
    return broken;
}

TEST(random_heaps_match_brute_force)
{
    for (uint64_t seed = 0; seed < 1500; seed++) {
        SCOPED(sample_free) struct sample sample = {0};
        struct work work = {.threads = 1 + seed % 2};
        make_random_heap(&sample.heap, seed);
        assert_ok(tree_build(&sample.tree, &sample.heap, &work, &problem));
        check_against_brute_force(&sample.heap, &sample.tree);
        assert_null(broken_invariant(&sample));
    }
}

/* The roots 0 and 6. 0 -> 1 -> 2 -> 4 and 1 -> 3 -> 4, then weakly 4 -> 5; 7 is garbage. */
static void make_diamond(struct sample *sample)
{
    static const uint32_t EDGES[][2] = {{0, 1}, {1, 2}, {1, 3}, {2, 4}, {3, 4}, {6, 6}};
    struct heap *heap = &sample->heap;
    SCOPED_ARRAY u64_array edges = {0};
    for (size_t i = 0; i < COUNT_OF(EDGES); i++)
        add_edge(&edges, EDGES[i][0], EDGES[i][1]);
    heap->totals.object_count = 8;
    assert_ok(graph_from_edges(&heap->graph, 8, &edges, &problem) &&
              array_resize(&heap->shape_of, 8, &problem) &&
              array_push(&heap->shapes, &problem, (struct shape){.size = 16, .count = 8}) &&
              array_push(&heap->weak_edges, &problem, (struct weak_edge){4, 5, WEAK}) &&
              heap_add_root(heap, 0, ROOT_GLOBAL, NULL, &problem) &&
              heap_add_root(heap, 6, ROOT_OTHER, "pinned", &problem));
    heap_number_root(heap);
    uint32_t inferred = 0;
    assert_ok(heap_add_root_nodes(heap, false, &inferred, &problem) &&
              tree_build(&sample->tree, heap, &(struct work){.threads = 1}, &problem));
}

#define ASSERT_CAUGHT(place, wrong, invariant)                         \
    do {                                                               \
        __typeof__(place) right = (place);                             \
        (place) = (wrong);                                             \
        assert_non_null(broken_invariant(&sample));                    \
        assert_non_null(strstr(broken_invariant(&sample), invariant)); \
        (place) = right;                                               \
    } while (0)

TEST(verifier_catches_planted_damage)
{
    SCOPED(sample_free) struct sample sample = {0};
    struct heap *heap = &sample.heap;
    struct tree *tree = &sample.tree;
    make_diamond(&sample);
    ASSERT_CAUGHT(heap->graph.targets.at[0], 9, "targets.at[i] < nodes");
    ASSERT_CAUGHT(heap->weak_edges.at[0].from, 3, "has_weak_edges");
    ASSERT_CAUGHT(heap->shapes.at[0].count, 7, "by_counts");
    ASSERT_CAUGHT(heap->shapes.at[0].type, 5, "types.count");
    ASSERT_CAUGHT(heap->roots.at[0].node, 7, "root[-1]");
    ASSERT_CAUGHT(heap->roots.at[1].kind_name, heap->roots.at[1].kind_name + 1, "is_name");
    ASSERT_CAUGHT(heap->shapes.at[0].size, 24, "bytes_before");
    ASSERT_CAUGHT(tree->node.at[2], tree->node.at[1], "position_plus_one");
    ASSERT_CAUGHT(tree->descendants.bytes.at[tree_position_of(tree, 2)], 100, "tree_end");
    ASSERT_CAUGHT(tree->strength.lesser.at[1], WEAK, "UNREACHABLE");
    ASSERT_CAUGHT(tree->by_strength[WEAK].bytes, 0, "by_strength");
    ASSERT_CAUGHT(heap->weak_edges.at[0].strength, SOFT, "passed_on");
    /* With 6 -> 4, 1 no longer dominates 4. With 3 -> 3 for 3 -> 4, 2 does. */
    ASSERT_CAUGHT(heap->graph.targets.at[5], 4, "from >= placement->parent");
    ASSERT_CAUGHT(heap->graph.targets.at[4], 3, "SEVERAL_BRANCHES");
    assert_null(broken_invariant(&sample));
}

/* Each shape has BIG nodes and the root 0. It adds a node's edges, and returns its dominator. */
typedef uint32_t shape_maker(u64_array *edges, uint32_t node);

static uint32_t list_held_at_both_ends(u64_array *edges, uint32_t node)
{
    add_edge(edges, node - 1, node);
    if (node > 1)
        add_edge(edges, node, node - 1);
    if (node == BIG - 1)
        add_edge(edges, 0, node);
    return 0;
}

/* A doubly linked list whose items the root also holds: plain Semi-NCA climbs it for each. */
static uint32_t list_of_shared_items(u64_array *edges, uint32_t node)
{
    if (node >= BIG / 2) {
        add_edge(edges, node - BIG / 2, node);
        add_edge(edges, 0, node);
        return 0;
    }
    add_edge(edges, node - 1, node);
    add_edge(edges, node, node - 1);
    return node - 1;
}

/* The worst case of Semi-NCA in the literature: a path whose end refers to many shared nodes. */
static uint32_t broom(u64_array *edges, uint32_t node)
{
    if (node < BIG / 2)
        return list_of_shared_items(edges, node);
    add_edge(edges, BIG / 2 - 1, node);
    add_edge(edges, 0, node);
    return 0;
}

static uint32_t ladder(u64_array *edges, uint32_t node)
{
    add_edge(edges, node > 2 ? node - 2 : 0, node);
    if (node % 2 == 0) {
        add_edge(edges, node, node - 1);
        add_edge(edges, node - 1, node);
    }
    return node == BIG - 1 ? node - 2 : 0; /* the last has no rung */
}

/* One object that every node of a deep list refers to. */
static uint32_t popular_object(u64_array *edges, uint32_t node)
{
    add_edge(edges, node == 2 ? 0 : node - 1, node);
    if (node > 1)
        add_edge(edges, node, 1);
    if (node > 2)
        add_edge(edges, node, node - 1);
    return node <= 2 ? 0 : node - 1;
}

static uint32_t nested_loops(u64_array *edges, uint32_t node)
{
    add_edge(edges, node - 1, node);
    if (node > BIG / 2)
        add_edge(edges, node, BIG - node);
    return node - 1;
}

static void check_shape(shape_maker *make, enum dominator_method method)
{
    SCOPED_ARRAY u64_array edges = {0};
    SCOPED_ARRAY u32_array expected = {0};
    SCOPED(graph_free) struct graph graph = {0};
    SCOPED(dominators_free) struct dominators found = {0};
    struct work work = {.threads = 3};
    assert_ok(array_resize(&expected, BIG, &problem));
    for (uint32_t node = 1; node < BIG; node++)
        expected.at[node] = make(&edges, node);
    assert_ok(graph_from_edges(&graph, BIG, &edges, &problem));
    assert_ok(dominators_find_as(method, &graph, &work, &found, &problem));

    assert_int_equal(found.node.count, BIG);
    for (uint32_t number = 1; number < BIG; number++)
        assert_int_equal(found.node.at[found.dominator.at[number]],
                         expected.at[found.node.at[number]]);
    /* Quadratic would be some 40,000 steps an edge. */
    assert_in_range(found.steps, 0, 16 * edges.count);
}

TEST(adversarial_shapes_stay_near_linear)
{
    shape_maker *const shapes[] = {list_held_at_both_ends, list_of_shared_items, broom, ladder,
                                   popular_object,         nested_loops};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        check_shape(shapes[i], AS_A_WHOLE);
        check_shape(shapes[i], BY_REGIONS);
    }
}

/* By node: its immediate dominator plus one, or 0 if it is not reached. */
static void solve(enum dominator_method method, const struct graph *graph, unsigned threads,
                  struct dominators *found, u32_array *by_node)
{
    assert_ok(
        dominators_find_as(method, graph, &(struct work){.threads = threads}, found, &problem) &&
        array_resize(by_node, graph_node_count(graph), &problem));
    for (uint32_t number = 0; number < found->node.count; number++) {
        assert_true(!number || found->dominator.at[number] < number);
        assert_int_equal(by_node->at[found->node.at[number]], 0);
        by_node->at[found->node.at[number]] = found->node.at[found->dominator.at[number]] + 1;
    }
}

/* Returns the largest part. */
static uint32_t check_regions(const struct graph *graph, enum dominator_method method)
{
    struct dominators found[3] = {0};
    u32_array by_node[3] = {0};
    solve(AS_A_WHOLE, graph, 1, &found[0], &by_node[0]);
    solve(method, graph, 1, &found[1], &by_node[1]);
    solve(method, graph, 4, &found[2], &by_node[2]);
    assert_memory_equal(by_node[0].at, by_node[1].at, by_node[0].count * sizeof(uint32_t));
    assert_memory_equal(by_node[0].at, by_node[2].at, by_node[0].count * sizeof(uint32_t));
    assert_memory_equal(found[1].node.at, found[2].node.at, found[1].node.count * sizeof(uint32_t));
    uint32_t largest = found[1].largest_part;
    for (size_t i = 0; i < COUNT_OF(found); i++) {
        dominators_free(&found[i]);
        array_free(&by_node[i]);
    }
    return largest;
}

/* Solving a graph whole is held to brute force above, on these same graphs. */
TEST(regions_give_the_same_dominators)
{
    for (uint64_t seed = 0; seed < 1500; seed++) {
        SCOPED(sample_free) struct sample sample = {0};
        make_random_heap(&sample.heap, seed);
        check_regions(&sample.heap.graph, BY_REGIONS);
    }
}

/* Like a compiler's heap: trees with edges back, across, and to a few popular nodes, under two
 * roots. Its end is a doubly linked list that outlasts the waves. */
static void make_tangle(struct graph *graph, uint64_t seed, uint32_t node_count)
{
    SCOPED_ARRAY u64_array edges = {0};
    for (uint32_t node = 1; node < BIG; node++) {
        bool in_list = node > BIG - 1000;
        uint32_t reach = random_below(&seed, 8) ? MIN(node - 1, 20) : node - 1;
        uint32_t parent = node < 3 ? 0 : node - 1 - (in_list ? 0 : random_below(&seed, reach));
        add_edge(&edges, parent, node);
        if (in_list || !random_below(&seed, 4))
            add_edge(&edges, node, parent);
        if (!in_list && random_below(&seed, 2))
            add_edge(&edges, node, random_below(&seed, BIG - 1000));
        add_edge(&edges, node, random_below(&seed, 100));
    }
    assert_ok(graph_from_edges(graph, node_count, &edges, &problem));
}

TEST(a_tangle_is_solved_in_small_parts)
{
    for (uint64_t seed = 0; seed < 3; seed++) {
        SCOPED(graph_free) struct graph graph = {0};
        make_tangle(&graph, seed, BIG);
        assert_in_range(check_regions(&graph, AS_SUITS), 1, BIG / 4);
    }
}

/* A list whose elements are small trees with edges to a few shared nodes. Every so often one has a
 * cycle, refers to another element, or is too large for a task. */
static void make_list_of_trees(struct graph *graph, uint64_t seed, uint32_t odd_one_in)
{
    enum { SHARED = 300 };
    SCOPED_ARRAY u64_array edges = {0};
    add_edge(&edges, 0, 1);
    for (uint32_t node = 2; node < SHARED; node++)
        add_edge(&edges, node % 2, node);
    for (uint32_t top = SHARED, size = 0; top < BIG; top += size) {
        uint32_t oddity = random_below(&seed, 4 * odd_one_in);
        size = 1 + random_below(&seed, !oddity && odd_one_in > 1000 ? 50000 : 6);
        size = MIN(size, BIG - top);
        add_edge(&edges, 1, top);
        for (uint32_t node = top + 1; node < top + size; node++)
            add_edge(&edges, top + random_below(&seed, node - top), node);
        add_edge(&edges, top + random_below(&seed, size), 2 + random_below(&seed, SHARED - 2));
        if (oddity && oddity < 4)
            add_edge(&edges, top + size - 1,
                     oddity == 1 ? top : SHARED + random_below(&seed, BIG - SHARED));
    }
    assert_ok(graph_from_edges(graph, BIG, &edges, &problem));
}

TEST(the_elements_of_a_large_list_are_searched_on_all_cores)
{
    static const uint32_t ODD_ONE_IN[] = {2, 300, 5000, 100000000};
    for (size_t i = 0; i < COUNT_OF(ODD_ONE_IN); i++) {
        SCOPED(graph_free) struct graph graph = {0};
        make_list_of_trees(&graph, i, ODD_ONE_IN[i]);
        struct dominators found[3] = {0};
        u32_array by_node[3] = {0};
        solve(AS_A_WHOLE, &graph, 1, &found[0], &by_node[0]);
        solve(AS_SUITS, &graph, 1, &found[1], &by_node[1]);
        solve(AS_SUITS, &graph, 4, &found[2], &by_node[2]);
        assert_memory_equal(by_node[0].at, by_node[2].at, BIG * sizeof(uint32_t));
        assert_memory_equal(found[0].node.at, found[2].node.at, BIG * sizeof(uint32_t));
        assert_memory_equal(found[1].node.at, found[2].node.at, BIG * sizeof(uint32_t));
        assert_in_range(found[2].in_twigs, ODD_ONE_IN[i] > BIG ? BIG * 9 / 10 : ODD_ONE_IN[i] > 2,
                        BIG);
        for (size_t j = 0; j < COUNT_OF(found); j++) {
            dominators_free(&found[j]);
            array_free(&by_node[j]);
        }
    }
}

/* A search in stretches, by places, finds what one does that goes a step at a time. */
static void check_stretches(const struct sample *sample)
{
    SCOPED(search_free) struct search slow = {0};
    SCOPED(search_free) struct search fast = {0};
    assert_ok(search_init(&slow, &sample->heap, &sample->tree, &problem) &&
              search_init(&fast, &sample->heap, &sample->tree, &problem) &&
              search_only_for_trails(&fast, &problem));
    for (uint32_t node = BIG / 2; node < BIG / 2 + MOST_CUTS; node++) {
        uint32_t target = *graph_edges(&sample->heap.graph, node).begin;
        search_cut(&slow, node, target);
        search_cut(&fast, node, target);
    }
    fast.threads = 3;
    size_t advances = 0;
    while (search_step(&slow) != NONE)
        advances += search_advance(&fast);
    assert_in_range(advances, 1, BIG / 4);
    assert_int_equal(fast.queue.count, slow.queue.count);
    assert_in_range(fast.runs.count, 1, fast.queue.count / 100);
    assert_memory_equal(fast.queue.at, slow.queue.at, slow.queue.count * sizeof(uint32_t));
    for (size_t place = 0; place < slow.queue.count; place += 999) {
        SCOPED_ARRAY u32_array expected = {0};
        SCOPED_ARRAY u32_array trail = {0};
        assert_ok(search_trail(&slow, slow.queue.at[place], &expected, &problem) &&
                  search_trail(&fast, slow.queue.at[place], &trail, &problem));
        assert_int_equal(trail.count, expected.count);
        assert_memory_equal(trail.at, expected.at, trail.count * sizeof(uint32_t));
    }
    assert_false(fast.keeps_places); /* so many trails must not each take a scan */
}

static void check_referrers_of_one(struct sample *sample, uint32_t node)
{
    static const struct heap_reader NO_READER;
    sample->heap.reader = &NO_READER;
    SCOPED(referrers_free) struct referrers all = {0};
    SCOPED(referrers_free) struct referrers own = {0};
    assert_ok(referrers_build(&all, &sample->heap, &sample->tree, &(struct work){.threads = 2},
                              &problem) &&
              referrers_build_for(&own, &sample->heap, &sample->tree, node, 20, 2, &problem));
    struct referrer_walk expected = referrers_of(&all, node);
    struct referrer_walk walk = referrers_of(&own, node);
    for (uint32_t i = 0, from = 0; from != NONE; i++) {
        uint32_t found = referrers_next(&walk);
        from = referrers_next(&expected);
        assert_true(found == from || (i >= 20 && found != NONE && from != NONE));
    }
}

/* Pieces are of whole children, and are no larger than it takes for that. */
static void check_cuts(const struct tree *tree)
{
    SCOPED_ARRAY u32_array cuts = {0};
    assert_ok(tree_cut_children(tree, 0, 3, &cuts, &problem));
    size_t next = 0;
    FOR_EACH_CHILD (child, tree, 0) {
        next += child == cuts.at[next];
        assert_in_range(child, cuts.at[next - 1], cuts.at[next - 1] + 2 * TREE_PIECE);
    }
    assert_in_range(next, 1, cuts.count - 1);
    assert_int_equal(cuts.at[next], tree_end(tree, 0));
}

TEST(a_tangled_heap_is_laid_out_soundly)
{
    SCOPED(sample_free) struct sample sample = {0};
    struct heap *heap = &sample.heap;
    uint64_t dice = 7;
    uint32_t inferred = 0;
    make_tangle(&heap->graph, dice, BIG + 100);
    heap->totals.object_count = BIG + 100;
    for (uint32_t node = BIG; node < BIG + 100; node++) /* nothing else refers to these */
        assert_ok(array_push(&heap->weak_edges, &problem,
                             (struct weak_edge){(node - BIG) * 2999, node, SOFT}));
    assert_ok(array_resize(&heap->shape_of, BIG + 100, &problem) &&
              array_push(&heap->shapes, &problem, (struct shape){.size = 16, .count = BIG + 100}) &&
              heap_add_root(heap, 1, ROOT_GLOBAL, NULL, &problem) &&
              heap_add_root(heap, 2, ROOT_GLOBAL, NULL, &problem));
    heap_number_root(heap);
    assert_ok(heap_add_root_nodes(heap, false, &inferred, &problem) &&
              tree_build(&sample.tree, heap, &(struct work){.threads = 3}, &problem));
    assert_null(broken_invariant(&sample));
    assert_int_equal(sample.tree.by_strength[SOFT].count, 100);
    check_stretches(&sample);
    check_cuts(&sample.tree);
    for (uint32_t node = 0; node < BIG; node = 7 * node + 3)
        check_referrers_of_one(&sample, node);
}

TEST(spilled_arrays_give_the_same_answer)
{
    array_set_budget(0, P_tmpdir);
    check_shape(list_of_shared_items, AS_SUITS);
    array_set_budget(0, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_heaps_match_brute_force),
        cmocka_unit_test(verifier_catches_planted_damage),
        cmocka_unit_test(adversarial_shapes_stay_near_linear),
        cmocka_unit_test(regions_give_the_same_dominators),
        cmocka_unit_test(a_tangle_is_solved_in_small_parts),
        cmocka_unit_test(the_elements_of_a_large_list_are_searched_on_all_cores),
        cmocka_unit_test(a_tangled_heap_is_laid_out_soundly),
        cmocka_unit_test(spilled_arrays_give_the_same_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
