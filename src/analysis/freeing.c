#include "analysis/freeing.h"

#include "analysis/suspects/naming.h"

#include <string.h>

#define NEAR 256 /* nodes */
#define MOST_SWEEPS 32

void letting_go_free(struct letting_go *letting_go)
{
    array_free(&letting_go->cuts);
    array_free(&letting_go->objects);
}

void freed_free(struct freed *freed)
{
    array_free(&freed->nodes);
    array_free(&freed->positions);
    array_free(&freed->sources);
    *freed = (struct freed){0};
}

static int by_edge(const void *left, const void *right)
{
    const struct cut *a = left;
    const struct cut *b = right;
    if (a->from != b->from || a->to != b->to)
        return COMPARE(pair_key(a->from, a->to), pair_key(b->from, b->to));
    return COMPARE(pair_key(a->is_weak, a->ordinal), pair_key(b->is_weak, b->ordinal));
}

static void put_in_order(cut_list *cuts)
{
    size_t sorted = 1;
    while (sorted < cuts->count && by_edge(&cuts->at[sorted - 1], &cuts->at[sorted]) < 0)
        sorted++;
    if (sorted >= cuts->count)
        return;
    array_sort(cuts, by_edge);
    size_t kept = 1;
    for (size_t i = 1; i < cuts->count; i++)
        if (by_edge(&cuts->at[kept - 1], &cuts->at[i]))
            cuts->at[kept++] = cuts->at[i];
    cuts->count = kept;
}

struct marking {
    const struct heap *heap;
    const struct tree *tree;
    const cut_list *cuts;
    const u32_array *objects;
    bitset has_cuts;
    u32_array first_cut; /* by rank in that, and one more */
    u32_array taken;     /* by a run of cuts' first: how many of them have met their edge */
    bitset unreached;
    bitset waiting; /* this and the next are reached, and their edges not yet followed */
    u32_array stack;
};

static void marking_free(struct marking *marking)
{
    array_free(&marking->has_cuts);
    array_free(&marking->first_cut);
    array_free(&marking->taken);
    array_free(&marking->unreached);
    array_free(&marking->waiting);
    array_free(&marking->stack);
}

HOT_INLINE void remove_node(bitset *set, uint32_t node)
{
    set->at[node / 32].bits &= ~(1U << (node % 32));
}

/* Each cut takes away one edge. */
static bool take_cut(struct marking *marking, uint32_t from, uint32_t to, bool is_weak)
{
    const struct cut *cuts = marking->cuts->at;
    uint32_t rank = bitset_rank(&marking->has_cuts, from);
    size_t low = marking->first_cut.at[rank];
    size_t end = marking->first_cut.at[rank + 1];
    for (size_t high = end; low < high;) {
        size_t middle = (low + high) / 2;
        if (pair_key(cuts[middle].to, cuts[middle].is_weak) < pair_key(to, is_weak))
            low = middle + 1;
        else
            high = middle;
    }
    if (low == end || cuts[low].to != to || cuts[low].is_weak != is_weak)
        return false;
    size_t next = low + marking->taken.at[low];
    bool is_left = next < end && cuts[next].to == to && cuts[next].is_weak == is_weak;
    marking->taken.at[low] += is_left;
    return is_left;
}

enum rule {
    AS_RETAINED, /* only a strong path keeps what one keeps now, and any path keeps the rest */
    SOFT_KEEPS,  /* soft references count as strong ones, and weaker ones not at all */
};

HOT_INLINE void reach(struct marking *marking, uint32_t from, uint32_t to, uint32_t near)
{
    remove_node(&marking->unreached, to);
    if (to - from + near < 2 * (uint64_t)near)
        marking->stack.at[marking->stack.count++] = to;
    else
        bitset_add(&marking->waiting, to);
}

/* Marks on from a node, but leaves waiting what is not near to its referrer. */
HOT_INLINE void mark_from(struct marking *marking, uint32_t first, enum rule rule, uint32_t near)
{
    const struct graph *graph = &marking->heap->graph;
    const struct strengths *strength = &marking->tree->strength;
    for (uint32_t node = first;; node = marking->stack.at[--marking->stack.count]) {
        bool has_cuts = bitset_has(&marking->has_cuts, node);
        bool keeps_all = rule == SOFT_KEEPS || strength_of(strength, node) == STRONG;
        struct edge_range edges = graph_edges(graph, node);
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
            if (bitset_has(&marking->unreached, *edge) &&
                !(UNLIKELY(has_cuts) && take_cut(marking, node, *edge, false)) &&
                (LIKELY(keeps_all) || strength_of(strength, *edge) != STRONG))
                reach(marking, node, *edge, near);
        struct weak_range weak = heap_weak_edges(marking->heap, node);
        for (const struct weak_edge *edge = weak.begin; edge != weak.end; edge++)
            if (bitset_has(&marking->unreached, edge->to) &&
                !(has_cuts && take_cut(marking, node, edge->to, true)) &&
                (rule == SOFT_KEEPS ? edge->strength == SOFT
                                    : strength_of(strength, edge->to) != STRONG))
                reach(marking, node, edge->to, near);
        if (!marking->stack.count)
            return;
    }
}

/* A hash table leads all over the heap, and following it would miss the cache at every step. So
 * distant nodes wait for a sweep in the graph's own order. The last sweep leaves nothing waiting.
 */
static void mark(struct marking *marking, enum rule rule)
{
    bool any = true;
    for (unsigned sweep = 1; any; sweep++) {
        uint32_t near = sweep < MOST_SWEEPS ? NEAR : UINT32_MAX;
        any = false;
        for (uint32_t word = 0; word < marking->waiting.count; word++)
            for (uint32_t bits = 0; (bits = marking->waiting.at[word].bits); any = true) {
                marking->waiting.at[word].bits = bits & (bits - 1);
                mark_from(marking, word * 32 + (uint32_t)__builtin_ctz(bits), rule, near);
            }
    }
}

/* Leaves in `unreached` what lies under the position and would no longer be reached from there. */
static bool mark_under(struct marking *marking, uint32_t position, enum rule rule,
                       struct error *error)
{
    const struct tree *tree = marking->tree;
    const u32_array *objects = marking->objects;
    uint32_t end = tree_end(tree, position);
    array_free(&marking->taken);
    if (!array_resize(&marking->taken, marking->cuts->count, error) ||
        !array_reserve(&marking->stack, end - position, error))
        return false;
    for (uint32_t at = position; at < end; at++)
        bitset_add(&marking->unreached, tree->node.at[at]);
    for (size_t i = 0; i < objects->count; i++)
        remove_node(&marking->unreached, objects->at[i]);
    if (bitset_has(&marking->unreached, tree->node.at[position]))
        reach(marking, 0, tree->node.at[position], 0);
    mark(marking, rule);
    for (size_t i = 0; i < objects->count; i++)
        if (strength_of(&tree->strength, objects->at[i]) != UNREACHABLE)
            bitset_add(&marking->unreached, objects->at[i]);
    return true;
}

static bool index_cuts(struct marking *marking, struct error *error)
{
    const cut_list *cuts = marking->cuts;
    if (!bitset_init(&marking->has_cuts, graph_node_count(&marking->heap->graph), error))
        return false;
    for (uint32_t i = 0; i < cuts->count; i++) {
        if (!bitset_has(&marking->has_cuts, cuts->at[i].from) &&
            !array_push(&marking->first_cut, error, i))
            return false;
        bitset_add(&marking->has_cuts, cuts->at[i].from);
    }
    bitset_count(&marking->has_cuts);
    return array_push(&marking->first_cut, error, (uint32_t)cuts->count);
}

static bool locate_sources(struct marking *marking, const struct tree *tree,
                           const u32_array *objects, u32_array *sources, struct error *error)
{
    SCOPED_ARRAY bitset wanted = {0};
    if (!array_append(&wanted, marking->has_cuts.at, marking->has_cuts.count, error))
        return false;
    for (size_t i = 0; i < objects->count; i++)
        bitset_add(&wanted, objects->at[i]);
    uint32_t count = bitset_count(&wanted);
    for (uint32_t at = 0; at < tree->node.count && sources->count < count; at++)
        if (UNLIKELY(bitset_has(&wanted, tree->node.at[at])) && !array_push(sources, error, at))
            return false;
    return true;
}

static bool soft_path_leads_into(const struct heap *heap, const struct tree *tree,
                                 const bitset *freed)
{
    const struct strengths *strength = &tree->strength;
    for (const struct weak_edge *edge = heap->weak_edges.at; edge < array_end(&heap->weak_edges);
         edge++)
        if (edge->strength == SOFT && strength_of(strength, edge->from) >= SOFT &&
            bitset_has(freed, edge->to) && !bitset_has(freed, edge->from))
            return true;
    for (uint32_t node = 0; (node = next_lesser(strength, node)) != NONE; node++) {
        if (strength_of(strength, node) != SOFT)
            continue;
        struct edge_range edges = graph_edges(&heap->graph, node);
        for (; !bitset_has(freed, node) && edges.begin < edges.end; edges.begin++)
            if (bitset_has(freed, *edges.begin))
                return true;
    }
    return false;
}

/* A soft reference may come from anywhere, so this takes the whole heap. */
static bool weigh_softly_kept(struct marking *marking, struct freed *freed, struct error *error)
{
    if (!soft_path_leads_into(marking->heap, marking->tree, &freed->nodes))
        return true;
    if (!mark_under(marking, 0, SOFT_KEEPS, error))
        return false;
    for (uint32_t word = 0; word < freed->nodes.count; word++)
        for (uint32_t bits = freed->nodes.at[word].bits & ~marking->unreached.at[word].bits; bits;
             bits &= bits - 1)
            freed->softly_kept +=
                heap_shallow_size(marking->heap, word * 32 + (uint32_t)__builtin_ctz(bits));
    return true;
}

static bool add_up(const struct heap *heap, const struct tree *tree, uint32_t dominator,
                   struct freed *freed, struct error *error)
{
    bool has_weak = tree->by_strength[STRONG].bytes < tree_retained(tree, 0);
    for (uint32_t at = dominator, end = tree_end(tree, at); at < end;) {
        if (!bitset_has(&freed->nodes, tree->node.at[at])) {
            at++;
            continue;
        }
        if (!array_push(&freed->positions, error, at))
            return false;
        freed->amount.bytes += tree_retained(tree, at);
        for (uint32_t last = tree_end(tree, at); at < last; at++) {
            const struct shape *shape = &heap->shapes.at[tree_shape_at(tree, at)];
            freed->amount.count += shape_is_counted(shape);
            if (has_weak && UNLIKELY(strength_of(&tree->strength, tree->node.at[at]) != STRONG))
                freed->weakly_held += shape->size;
        }
    }
    return true;
}

bool find_freed(const struct heap *heap, const struct tree *tree, struct letting_go *letting_go,
                struct freed *freed, struct error *error)
{
    const u32_array *objects = &letting_go->objects;
    SCOPED(marking_free)
    struct marking marking = {heap, tree, &letting_go->cuts, .objects = objects};
    uint32_t node_count = graph_node_count(&heap->graph);
    uint32_t dominator = 0;
    put_in_order(&letting_go->cuts);
    if (!index_cuts(&marking, error) ||
        !locate_sources(&marking, tree, objects, &freed->sources, error) ||
        !bitset_init(&marking.waiting, node_count, error) ||
        !bitset_init(&marking.unreached, node_count, error))
        return false;
    if (!freed->sources.count)
        return bitset_init(&freed->nodes, node_count, error);
    return find_common_dominator(tree, freed->sources.at[0], array_end(&freed->sources)[-1],
                                 &dominator, error) &&
           mark_under(&marking, dominator, AS_RETAINED, error) &&
           array_append(&freed->nodes, marking.unreached.at, marking.unreached.count, error) &&
           add_up(heap, tree, dominator, freed, error) && weigh_softly_kept(&marking, freed, error);
}
