#include "analysis/suspects/weights.h"

#include "analysis/dominators/locator.h"

#define POSITIONS_AT_ONCE 16

void weights_free(struct weights *weights)
{
    array_free(&weights->corrected);
    array_free(&weights->before);
    array_free(&weights->off_heap.blocks);
}

static int by_position(const void *left, const void *right)
{
    const struct off_heap_block *a = left;
    const struct off_heap_block *b = right;
    return a->node != b->node ? COMPARE(a->node, b->node) : COMPARE(a->bytes, b->bytes);
}

static bool locate_blocks(struct weights *weights, const struct heap *heap, unsigned threads,
                          struct error *error)
{
    struct off_heap_block *blocks = weights->off_heap.blocks.at;
    SCOPED(locator_free) struct locator locator = {0};
    if (!locator_init(&locator, heap, error))
        return false;
    for (size_t i = 0; i < weights->off_heap.blocks.count; i++)
        locator_want(&locator, blocks[i].node);
    if (!locator_run(&locator, weights->tree, threads, error))
        return false;
    for (size_t i = 0; i < weights->off_heap.blocks.count; i++)
        blocks[i].node = locator_position(&locator, blocks[i].node);
    array_sort(&weights->off_heap.blocks, by_position);
    return true;
}

/* The next position that is not strongly held. A block has one branch, so its loads overlap. */
static size_t skip_strong(const struct tree *tree, size_t at, size_t end)
{
    const struct strengths *strength = &tree->strength;
    const uint32_t *nodes = tree->node.at;
    for (; at + POSITIONS_AT_ONCE <= end; at += POSITIONS_AT_ONCE) {
        bool any = false;
#pragma GCC unroll 16
        for (size_t i = 0; i < POSITIONS_AT_ONCE; i++)
            any |= bitset_has(&strength->is_lesser, nodes[at + i]);
        if (any)
            break;
    }
    while (at < end && strength_of(strength, nodes[at]) == STRONG)
        at++;
    return at;
}

struct weak_search {
    const struct tree *tree;
    u32_array *tops;
    struct turns turns;
};

static bool find_weak_in_piece(void *context, unsigned worker, size_t piece, struct error *error)
{
    (void)worker;
    struct weak_search *search = context;
    const struct tree *tree = search->tree;
    size_t end = MIN((piece + 1) * TREE_PIECE, tree->node.count);
    SCOPED_ARRAY u32_array tops = {0};
    bool listed = true;
    for (size_t at = skip_strong(tree, piece * TREE_PIECE, end); listed && at < end;
         at = skip_strong(tree, tree_end(tree, at), end))
        listed = array_push(&tops, error, (uint32_t)at);
    turn_await(&search->turns, piece);
    listed = listed && array_append(search->tops, tops.at, tops.count, error);
    turn_pass(&search->turns);
    return listed;
}

/* All that a weakly held object dominates is weakly held, so only the outermost are listed. */
static bool find_weak_subtrees(const struct tree *tree, unsigned threads, u32_array *tops,
                               struct error *error)
{
    struct weak_search search = {tree, tops, FIRST_TURN};
    if (!parallel_for(threads, tree->node.count / TREE_PIECE + 1, find_weak_in_piece, &search,
                      error))
        return false;
    keep_outermost(tree, tops);
    return true;
}

bool weights_init(struct weights *weights, struct interpreter *interpreter, const struct tree *tree,
                  uint64_t negligible, unsigned threads, struct error *error)
{
    *weights = (struct weights){.tree = tree, .threads = threads};
    SCOPED_ARRAY u32_array tops = {0};
    uint64_t weak = tree_reachable(tree).bytes - tree->by_strength[STRONG].bytes;
    if (!find_off_heap(interpreter, &tree->strength, &weights->off_heap, error) ||
        (weights->off_heap.blocks.count &&
         !locate_blocks(weights, interpreter->inspector.heap, threads, error)) ||
        (weak > negligible && !find_weak_subtrees(tree, threads, &tops, error)))
        return false;
    const struct off_heap_block *blocks = weights->off_heap.blocks.at;
    size_t placed = FIRST_ROW(weights->off_heap.blocks, struct off_heap_block, node, NONE);
    if (!tops.count && !placed)
        return true;

    bitset *corrected = &weights->corrected;
    if (!bitset_init(corrected, tree->node.count + 1, error))
        return false;
    for (size_t i = 0; i < tops.count; i++)
        bitset_add(corrected, tops.at[i]);
    for (size_t i = 0; i < placed; i++)
        bitset_add(corrected, blocks[i].node);
    if (!array_resize(&weights->before, (size_t)bitset_count(corrected) + 1, error))
        return false;
    struct correction *before = weights->before.at;
    for (size_t i = 0; i < tops.count; i++)
        before[bitset_rank(corrected, tops.at[i]) + 1].weak = tree_retained(tree, tops.at[i]);
    for (size_t i = 0; i < placed; i++)
        before[bitset_rank(corrected, blocks[i].node) + 1].off_heap += blocks[i].bytes;
    for (size_t i = 1; i < weights->before.count; i++) {
        before[i].weak += before[i - 1].weak;
        before[i].off_heap += before[i - 1].off_heap;
    }
    return true;
}

struct weighing {
    const struct weights *weights;
    const uint32_t *positions;
    atomic_uint_fast64_t bytes;
};

static void weigh_slice(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    struct weighing *weighing = context;
    uint64_t bytes = 0;
    for (size_t i = begin; i < end; i++)
        bytes += weight_at(weighing->weights, weighing->positions[i]);
    weighing->bytes += bytes;
}

uint64_t weight_of_all(const struct weights *weights, const u32_array *positions)
{
    struct weighing weighing = {weights, positions->at, 0};
    parallel_slices(MAX(weights->threads, 1), positions->count, weigh_slice, &weighing);
    return weighing.bytes;
}
