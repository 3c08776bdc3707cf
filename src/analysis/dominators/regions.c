/* A node that two regions refer to is settled. For any other node lies in at most one of the two,
 * and cannot keep the root from the other's head, which is settled.
 *
 * So a join that one region has met waits. If another meets it too, it heads a region of its own,
 * and that spreads through a tangle like a crack. When nothing more is settled, the joins that
 * still wait are given to the regions that met them, and the next wave begins. Each edge is looked
 * at once, and what a wave settles does not depend on the order in which it is done.
 *
 * Near the root, too little is settled for that to spread, and one region may take most of the
 * graph. So it begins again from what it has learnt, for as long as that is cheap and pays. */
#include "analysis/dominators/regions.h"

#include "base/map.h"
#include "base/radix_sort.h"

/* A list of joins takes a wave for each, so what is left after these is done without waiting. */
#define MOST_WAVES 48

/* Fractions of the joins. With so many settled, it has spread; with under so many, it will not. */
#define SPREAD_DIVISOR 4
#define WORTHWHILE_DIVISOR 16

#define SLICE_WORDS 512
#define SLICE_NODES (SLICE_WORDS * 64)
#define GIVING_WORDS ((size_t)4 * SLICE_NODES) /* of `joins`: whole slices */
#define BATCH 128

struct claim {
    uint32_t node;
    uint32_t head;
};

typedef ARRAY(struct claim) claims;

struct grower {
    _Alignas(64) claims stack; /* nodes whose edges are yet to be looked at */
    claims met;
    u32_array ranks;
    uint64_t grown_count;
    uint64_t settled_count;
};

struct growth {
    const struct graph *graph;
    const bitset *joins;
    struct progress *progress;
    u64_array is_settled;
    u64_array is_given;
    u32_array first_head; /* by a join's rank: of the region that met it first, plus one */
    u8_array may_wait;    /* by word of `joins`: one of them has been met since the last wave */
    u64_array is_due;     /* heads, and joins that were given, for the next sweep to grow from */
    u8_array has_due;     /* by slice */
    u32_array busy_slices;
    size_t short_stack; /* a far head is grown from at once by a thread that has no more to do */
    bool waits;
    struct grower growers[MAX_THREADS];
};

static void growth_free(struct growth *growth)
{
    array_free(&growth->is_settled);
    array_free(&growth->is_given);
    array_free(&growth->first_head);
    array_free(&growth->may_wait);
    array_free(&growth->is_due);
    array_free(&growth->has_due);
    array_free(&growth->busy_slices);
    for (size_t i = 0; i < MAX_THREADS; i++) {
        array_free(&growth->growers[i].stack);
        array_free(&growth->growers[i].met);
        array_free(&growth->growers[i].ranks);
    }
}

HOT_INLINE void make_due(const struct growth *growth, uint32_t node)
{
    uint8_t *slice = &growth->has_due.at[node / SLICE_NODES];
    bit_set_atomic(growth->is_due.at, node);
    if (!__atomic_load_n(slice, __ATOMIC_RELAXED))
        __atomic_store_n(slice, 1, __ATOMIC_RELAXED);
}

/* Takes a batch off the stack, and lists what it refers to that is not settled. The loops here and
 * below are short and apart so that their cache misses overlap. */
static bool list_targets(const struct growth *growth, struct grower *grower, struct error *error)
{
    const struct graph *graph = growth->graph;
    const uint64_t *is_settled = growth->is_settled.at;
    size_t count = MIN(grower->stack.count, BATCH);
    const struct claim *batch = grower->stack.at + (grower->stack.count -= count);
    struct edge_range edges[BATCH];
    size_t edge_count = 0;
    for (size_t i = 0; i < count; i++)
        graph_prefetch_first_edge(graph, batch[i].node);
    for (size_t i = 0; i < count; i++) {
        edges[i] = graph_edges(graph, batch[i].node);
        __builtin_prefetch(edges[i].begin);
        __builtin_prefetch(edges[i].end);
        edge_count += (size_t)(edges[i].end - edges[i].begin);
    }
    if (!array_reserve(&grower->met, edge_count + 1, error))
        return false;
    struct claim *met = grower->met.at;
    for (size_t i = 0; i < count; i++) {
        uint32_t head = batch[i].head;
        for (const uint32_t *edge = edges[i].begin; edge < edges[i].end; edge++) {
            uint32_t target = *edge;
            *met = (struct claim){target, head};
            met += !bit_get(is_settled, target);
        }
    }
    grower->met.count = (size_t)(met - grower->met.at);
    return true;
}

/* A node with one referrer is its region's at once. Leaves the joins, with their ranks. */
static void take_private_targets(const struct growth *growth, struct grower *grower)
{
    const struct bitset_word *joins = growth->joins->at;
    const uint32_t *first_head = growth->first_head.at;
    struct claim *top = grower->stack.at + grower->stack.count;
    struct claim *met = grower->met.at;
    uint32_t *ranks = grower->ranks.at;
    size_t kept = 0;
    for (size_t i = 0, count = grower->met.count; i < count; i++) {
        struct claim claim = met[i];
        struct bitset_word word = joins[claim.node / 32];
        size_t is_join = word.bits >> claim.node % 32 & 1;
        *top = met[kept] = claim;
        ranks[kept] = bitset_word_rank(word, claim.node % 32);
        top += !is_join;
        kept += is_join;
    }
    for (size_t i = 0; i < kept; i++)
        __builtin_prefetch(&first_head[ranks[i]], 1);
    grower->stack.count = (size_t)(top - grower->stack.at);
    grower->met.count = kept;
}

static void meet_joins(const struct growth *growth, struct grower *grower, size_t slice)
{
    for (size_t i = 0; i < grower->met.count; i++) {
        struct claim claim = grower->met.at[i];
        uint32_t *first_head = &growth->first_head.at[grower->ranks.at[i]];
        uint32_t first = __atomic_load_n(first_head, __ATOMIC_RELAXED);
        if (!first && __atomic_compare_exchange_n(first_head, &first, claim.head + 1, false,
                                                  __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            if (growth->waits) {
                __atomic_store_n(&growth->may_wait.at[claim.node / 32], 1, __ATOMIC_RELAXED);
            } else {
                bit_set(growth->is_given.at, claim.node);
                grower->stack.at[grower->stack.count++] = claim;
            }
        } else if (first != claim.head + 1 && bit_set_atomic(growth->is_settled.at, claim.node)) {
            grower->settled_count++;
            if (bit_get(growth->is_given.at, claim.node))
                continue;
            if (claim.node / SLICE_NODES == slice || grower->stack.count < growth->short_stack)
                grower->stack.at[grower->stack.count++] = (struct claim){claim.node, claim.node};
            else
                make_due(growth, claim.node);
        }
    }
}

HOT_INLINE uint32_t head_of(const struct growth *growth, uint32_t node)
{
    return bit_get(growth->is_given.at, node)
               ? growth->first_head.at[bitset_rank(growth->joins, node)] - 1
               : node;
}

static bool grow_from_slice(void *context, unsigned worker, size_t task, struct error *error)
{
    struct growth *growth = context;
    struct grower *grower = &growth->growers[worker];
    size_t slice = growth->busy_slices.at[task];
    uint64_t grown = 0;
    if (!array_reserve(&grower->stack, BATCH + 64, error))
        return false;
    for (size_t word = slice * SLICE_WORDS, end = word + SLICE_WORDS;;) {
        for (; grower->stack.count < BATCH && word < end; word++) {
            uint64_t *due = &growth->is_due.at[word];
            uint64_t bits = __atomic_load_n(due, __ATOMIC_RELAXED)
                                ? __atomic_exchange_n(due, 0, __ATOMIC_RELAXED)
                                : 0;
            for (; bits; bits &= bits - 1) {
                uint32_t node = (uint32_t)(word * 64) + (uint32_t)__builtin_ctzll(bits);
                grower->stack.at[grower->stack.count++] =
                    (struct claim){node, head_of(growth, node)};
            }
        }
        if (!grower->stack.count)
            break;
        grown += MIN(grower->stack.count, BATCH);
        if (!list_targets(growth, grower, error) ||
            !array_reserve(&grower->stack, grower->stack.count + grower->met.count + 1, error) ||
            !array_reserve(&grower->ranks, grower->met.count + 1, error))
            return false;
        take_private_targets(growth, grower);
        meet_joins(growth, grower, slice);
    }
    grower->grown_count += grown;
    progress_advance(growth->progress, grown);
    return true;
}

/* Sweeps go through the graph in order, which is kind to the cache. Each leaves less to the next,
 * so that there are few whatever the shape. */
static bool run_wave(struct growth *growth, unsigned threads, struct error *error)
{
    for (unsigned sweep = 0;; sweep++) {
        growth->busy_slices.count = 0;
        for (uint32_t slice = 0; slice < growth->has_due.count; slice++)
            if (growth->has_due.at[slice])
                growth->busy_slices.at[growth->busy_slices.count++] = slice;
        if (!growth->busy_slices.count)
            return true;
        memset(growth->has_due.at, 0, growth->has_due.count);
        growth->short_stack = ((size_t)1 << MIN(sweep, 60)) / 16;
        if (!parallel_for(threads, growth->busy_slices.count, grow_from_slice, growth, error))
            return false;
    }
}

static bool give_some_joins(void *context, unsigned worker, size_t task, struct error *error)
{
    (void)worker, (void)error;
    const struct growth *growth = context;
    uint8_t *first = growth->may_wait.at;
    size_t begin = task * GIVING_WORDS;
    size_t end = MIN(begin + GIVING_WORDS, growth->may_wait.count);
    for (uint8_t *at = first + begin; (at = memchr(at, 1, (size_t)(first + end - at))); *at++ = 0) {
        size_t index = (size_t)(at - first);
        struct bitset_word word = growth->joins->at[index];
        unsigned shift = index % 2 * 32;
        uint64_t taken = growth->is_settled.at[index / 2] | growth->is_given.at[index / 2];
        uint64_t given = 0;
        for (uint32_t bits = word.bits & ~(uint32_t)(taken >> shift); bits; bits &= bits - 1) {
            unsigned bit = (unsigned)__builtin_ctz(bits);
            given |= (uint64_t)(growth->first_head.at[bitset_word_rank(word, bit)] != 0) << bit;
        }
        growth->is_given.at[index / 2] |= given << shift;
        growth->is_due.at[index / 2] |= given << shift;
        growth->has_due.at[index / 2 / SLICE_WORDS] |= given != 0;
    }
    return true;
}

/* Returns whether any join was waiting. */
static bool give_waiting_joins(struct growth *growth, unsigned threads)
{
    parallel_for(threads, growth->may_wait.count / GIVING_WORDS + 1, give_some_joins, growth, NULL);
    return memchr(growth->has_due.at, 1, growth->has_due.count);
}

static bool has_latecomers(const struct growth *growth)
{
    uint64_t late = 0;
    for (size_t word = 0; word < growth->is_given.count; word++)
        late |= growth->is_given.at[word] & growth->is_settled.at[word];
    return late;
}

/* Forgets the regions, and makes a head of every settled node. */
static void start_again(struct growth *growth)
{
    size_t bytes = growth->is_given.count * sizeof(uint64_t);
    memset(growth->first_head.at, 0, growth->first_head.count * sizeof(uint32_t));
    memset(growth->is_given.at, 0, bytes);
    memcpy(growth->is_due.at, growth->is_settled.at, bytes);
    memset(growth->has_due.at, 1, growth->has_due.count);
    growth->progress->done = 0;
}

static bool hand_over(struct growth *growth, unsigned threads, struct regions *regions,
                      struct error *error)
{
    for (size_t word = 0; word < growth->is_given.count; word++) {
        uint64_t given = growth->is_given.at[word];
        for (uint64_t late = given & growth->is_settled.at[word]; late; late &= late - 1) {
            uint32_t node = (uint32_t)(word * 64) + (uint32_t)__builtin_ctzll(late);
            if (!array_push(&regions->latecomers, error, pair_key(head_of(growth, node), node)))
                return false;
        }
        growth->is_given.at[word] = growth->is_settled.at[word] & ~given;
    }
    radix_sort_on_threads(&regions->latecomers, graph_node_count(growth->graph), threads);
    array_move(&regions->is_settled, &growth->is_settled);
    array_move(&regions->is_head, &growth->is_given);
    bit_clear(regions->is_head.at, growth->graph->root);
    return true;
}

/* Stops early, with too few settled, if a third of the graph has taught it little. That is so when
 * one object dominates the tangle. */
static bool run_waves(struct growth *growth, uint32_t join_count, unsigned threads,
                      uint64_t *settled, struct error *error)
{
    uint64_t node_count = graph_node_count(growth->graph);
    uint64_t settled_at_start = 0;
    uint64_t grown_at_start = 0;
    bool more = true;
    for (unsigned wave = 0; more && wave < MOST_WAVES; wave++) {
        if (!run_wave(growth, threads, error))
            return false;
        uint64_t grown = *settled = 0;
        for (size_t i = 0; i < threads; i++) {
            grown += growth->growers[i].grown_count;
            *settled += growth->growers[i].settled_count;
        }
        bool has_learnt = *settled > 2 * settled_at_start;
        if (has_learnt && *settled < join_count / SPREAD_DIVISOR && grown < node_count * 3 / 2 &&
            has_latecomers(growth)) {
            settled_at_start = *settled;
            grown_at_start = grown;
            start_again(growth);
            continue;
        }
        bool is_hopeless =
            grown - grown_at_start > node_count / 3 && *settled < join_count / WORTHWHILE_DIVISOR;
        more = !is_hopeless && give_waiting_joins(growth, threads);
    }
    return true;
}

bool find_regions(const struct graph *graph, const bitset *joins, uint32_t join_count,
                  struct work *work, struct regions *regions, struct error *error)
{
    SCOPED(growth_free) struct growth growth = {graph, joins, &work->progress, .waits = true};
    size_t slices = graph_node_count(graph) / SLICE_NODES + 1;
    progress_begin(&work->progress, "untangling the graph", graph_node_count(graph));
    if (!array_resize(&growth.is_settled, slices * SLICE_WORDS, error) ||
        !array_resize(&growth.is_given, slices * SLICE_WORDS, error) ||
        !array_resize(&growth.first_head, (size_t)join_count + 1, error) ||
        !array_resize(&growth.may_wait, joins->count, error) ||
        !array_resize(&growth.is_due, slices * SLICE_WORDS, error) ||
        !array_resize(&growth.has_due, slices, error) ||
        !array_reserve(&growth.busy_slices, slices, error))
        return false;
    bit_set(growth.is_settled.at, graph->root);
    struct edge_range roots = graph_edges(graph, graph->root);
    for (const uint32_t *edge = roots.begin; edge < roots.end; edge++)
        if (bit_set_atomic(growth.is_settled.at, *edge))
            make_due(&growth, *edge);

    uint64_t settled = 0;
    if (!run_waves(&growth, join_count, work->threads, &settled, error))
        return false;
    if (settled < join_count / WORTHWHILE_DIVISOR)
        return true;
    /* Without waiting, the order matters. */
    growth.waits = false;
    return run_wave(&growth, 1, error) && hand_over(&growth, work->threads, regions, error);
}

void regions_free(struct regions *regions)
{
    array_free(&regions->is_settled);
    array_free(&regions->is_head);
    array_free(&regions->latecomers);
}
