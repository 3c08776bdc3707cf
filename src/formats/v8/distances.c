/* DevTools' distances: from the program's roots at 1, and for the rest from the root, counted from
 * a number large enough to sort them last.
 *
 * A large level is put in the order of its nodes, so that their edges are read as they lie. The
 * edges to new nodes are first picked out without a branch, since none could be predicted. */
#include "formats/v8/reading.h"

#define SYSTEM_DISTANCE 100000000U

/* Sorting a level takes a pass over a bit for each node. */
#define SORTED_SHARE 512

#define MOST_PICKED 2048

struct wave {
    const struct v8_reading *reading;
    u32_array level;
    u32_array next_level;

    /* A bit for each node. */
    u64_array reached;
    u64_array choosy;   /* some of its named or numbered edges are not followed */
    u64_array doubtful; /* the path that reached it may have an edge that does not retain */
    u64_array sorting;

    u64_array half_reached; /* WeakMap pairs, of whose key and table only one has been */
    uint64_t picked[MOST_PICKED];
};

static void wave_free(struct wave *wave)
{
    array_free(&wave->level);
    array_free(&wave->next_level);
    array_free(&wave->reached);
    array_free(&wave->choosy);
    array_free(&wave->doubtful);
    array_free(&wave->sorting);
    array_free(&wave->half_reached);
}

HOT_INLINE void reach(struct wave *wave, uint32_t node, bool is_doubtful)
{
    bit_set(wave->reached.at, node);
    if (UNLIKELY(is_doubtful))
        bit_set(wave->doubtful.at, node);
    wave->next_level.at[wave->next_level.count++] = node;
}

/* Of a choosy node. */
static bool is_passed_over(const struct v8_reading *reading, uint32_t from, uint64_t edge)
{
    uint32_t name = reading->state->edge_names.at[edge];
    if (!(reading->state->edge_kinds.at[edge] & EDGE_NUMBERED))
        return name == reading->known[NAME_SLOPPY_MAP] && node_kind(reading, from) == NODE_HIDDEN;
    /* Descriptors are shared between maps, so some of their slots would give false short cuts. */
    return edge_kind(reading, edge) != EDGE_WEAK_MAP && name >= 2 && name % 3 == 1 &&
           node_kind(reading, from) == NODE_ARRAY;
}

HOT_INLINE void follow(struct wave *wave, uint64_t edge, bool is_doubtful)
{
    const struct v8_reading *reading = wave->reading;
    uint32_t target = reading->heap->graph.targets.at[edge];
    enum edge_kind kind = edge_kind(reading, edge);
    if (bit_get(wave->reached.at, target) || kind == EDGE_WEAK)
        return;
    /* A WeakMap's value is as far as the farther of its key and its table. */
    if (UNLIKELY(reading->state->edge_kinds.at[edge] == (EDGE_WEAK_MAP | EDGE_NUMBERED))) {
        uint32_t pair = reading->state->edge_names.at[edge];
        bool is_second = bit_get(wave->half_reached.at, pair);
        bit_set(wave->half_reached.at, pair);
        if (!is_second)
            return;
    }
    reach(wave, target, is_doubtful || kind == EDGE_WEAK_MAP || kind == EDGE_SHORTCUT);
}

static void follow_picked(struct wave *wave, size_t count)
{
    for (size_t i = 0; i < count; i++)
        follow(wave, wave->picked[i], false);
}

static void follow_with_care(struct wave *wave, uint32_t node)
{
    bool is_choosy = bit_get(wave->choosy.at, node);
    bool is_doubtful = bit_get(wave->doubtful.at, node);
    FOR_EACH_EDGE (edge, &wave->reading->heap->graph, node)
        if (!is_choosy || !is_passed_over(wave->reading, node, edge))
            follow(wave, edge, is_doubtful);
}

static void spread_level(struct wave *wave, uint32_t distance)
{
    const struct v8_reading *reading = wave->reading;
    const struct graph *graph = &reading->heap->graph;
    const uint32_t *targets = graph->targets.at;
    const uint64_t *reached = wave->reached.at;
    uint32_t *distances = reading->state->distances.at;
    uint64_t *picked = wave->picked;
    size_t count = 0;
    for (size_t i = 0; i < wave->level.count; i++) {
        uint32_t node = wave->level.at[i];
        prefetch_queued_edges(reading, &wave->level, i);
        distances[node] = distance + 1;
        if (UNLIKELY(bit_get(wave->choosy.at, node) || bit_get(wave->doubtful.at, node))) {
            follow_with_care(wave, node);
            continue;
        }
        FOR_EACH_EDGE (edge, graph, node) {
            picked[count] = edge;
            count += !bit_get(reached, targets[edge]);
            if (UNLIKELY(count == MOST_PICKED)) {
                follow_picked(wave, count);
                count = 0;
            }
        }
    }
    follow_picked(wave, count);
}

static void sort_level(struct wave *wave)
{
    uint64_t *words = wave->sorting.at;
    uint32_t *nodes = wave->level.at;
    for (size_t i = 0; i < wave->level.count; i++)
        bit_set(words, nodes[i]);
    for (size_t word = 0, count = wave->sorting.count; word < count; words[word++] = 0)
        for (uint64_t bits = words[word]; bits; bits &= bits - 1)
            *nodes++ = (uint32_t)(word * 64 + (unsigned)__builtin_ctzll(bits));
}

static void spread(struct wave *wave, uint32_t distance)
{
    while (wave->next_level.count) {
        u32_array spent = wave->level;
        wave->level = wave->next_level;
        wave->next_level = spent;
        wave->next_level.count = 0;
        if (wave->level.count > wave->reading->nodes.rows / SORTED_SHARE)
            sort_level(wave);
        spread_level(wave, distance++);
    }
}

static void find_choosy(struct wave *wave)
{
    const struct v8_reading *reading = wave->reading;
    const uint32_t *names = reading->state->node_names.at;
    uint32_t context = reading->known[NAME_NATIVE_CONTEXT];
    uint32_t descriptors = reading->known[NAME_DESCRIPTORS];
    for (uint32_t node = 0, count = (uint32_t)reading->nodes.rows; node < count; node++)
        if (UNLIKELY(names[node] == context || names[node] == descriptors) &&
            node_kind(reading, node) == (names[node] == context ? NODE_HIDDEN : NODE_ARRAY))
            bit_set(wave->choosy.at, node);
}

bool v8_find_distances(struct v8_reading *reading, struct error *error)
{
    const struct graph *graph = &reading->heap->graph;
    size_t count = reading->nodes.rows;
    SCOPED(wave_free) struct wave wave = {.reading = reading};
    if (!array_resize(&reading->state->distances, count, error) ||
        !array_reserve(&wave.level, count, error) ||
        !array_reserve(&wave.next_level, count, error) || !init_bits(&wave.reached, count, error) ||
        !init_bits(&wave.choosy, count, error) || !init_bits(&wave.doubtful, count, error) ||
        !init_bits(&wave.sorting, count, error) || !init_bits(&reading->core, count, error) ||
        !init_bits(&wave.half_reached, reading->weak_map_tables.count, error))
        return false;
    find_choosy(&wave);
    FOR_EACH_EDGE (edge, graph, 0) {
        uint32_t child = graph->targets.at[edge];
        if (is_user_root(reading, child) && !bit_get(wave.reached.at, child))
            reach(&wave, child, !leads_to_page(reading, edge));
    }
    bool has_user_roots = wave.next_level.count;
    spread(&wave, 1);
    for (size_t i = 0; i < wave.reached.count; i++)
        reading->core.at[i] = wave.reached.at[i] & ~wave.doubtful.at[i];
    reach(&wave, 0, false);
    spread(&wave, has_user_roots ? SYSTEM_DISTANCE : 0);
    return true;
}
