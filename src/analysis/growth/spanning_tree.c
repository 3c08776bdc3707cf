#include "analysis/growth/spanning_tree.h"

#include "base/radix_sort.h"
#include "languages/links.h"

#define PREFETCH_DISTANCE 8

/* A hash table gives its entries in no order. From this many, sorting them repays the time. */
#define WORTH_SORTING 4096

struct seed {
    uint32_t loader; /* a node; the root for the runtime's own */
    uint32_t node;
    uint64_t key;
};

struct shape_facts {
    uint64_t size;
    uint32_t type;
    enum role role;
};

struct builder {
    struct spanning_tree *spanning;
    const struct heap *heap;
    const struct tree *tree;
    struct error *error;

    ARRAY(struct shape_facts) shapes;
    ARRAY(struct seed) classes; /* by loader, then key */
    bitset claimed;
    u32_array insides; /* of the object in hand */
    u32_array waiting; /* threads and frames, for the next wave */
    u64_array sorting;
    struct off_heap off_heap; /* by node */
    bitset keeps_off_heap;
    bitset references; /* weak and phantom ones; both are empty if none is to be left out */
    bitset dying;      /* those whose referent is dead */
};

static void builder_free(struct builder *builder)
{
    array_free(&builder->shapes);
    array_free(&builder->classes);
    array_free(&builder->claimed);
    array_free(&builder->insides);
    array_free(&builder->waiting);
    array_free(&builder->sorting);
    off_heap_free(&builder->off_heap);
    array_free(&builder->keeps_off_heap);
    array_free(&builder->references);
    array_free(&builder->dying);
}

void spanning_tree_free(struct spanning_tree *spanning)
{
    array_free(&spanning->node);
    array_free(&spanning->first_child);
    array_free(&spanning->weight);
    array_free(&spanning->tops);
    array_free(&spanning->type_key);
}

static bool describe_types(struct builder *builder)
{
    const struct heap *heap = builder->heap;
    const struct interpreter *interpreter = builder->spanning->interpreter;
    SCOPED_TEXT struct text name = {0};
    for (uint32_t type = 0; type < heap->types.count; type++) {
        text_clear(&name);
        add_lasting_name(interpreter->language, heap_type_name(heap, type), true, &name);
        if (!array_push(&builder->spanning->type_key, builder->error,
                        hash_string(text_string(&name))))
            return false;
    }
    for (size_t i = 0; i < heap->shapes.count; i++)
        if (!array_push(&builder->shapes, builder->error,
                        (struct shape_facts){heap->shapes.at[i].size, heap->shapes.at[i].type,
                                             interpreter->roles.at[heap->shapes.at[i].type]}))
            return false;
    return text_check(&name, builder->error);
}

static void omit_code(struct builder *builder)
{
    const char *const *name = builder->spanning->interpreter->language->compiler_classes;
    for (; name && *name; name++) {
        uint32_t type = heap_type_named(builder->heap, *name);
        for (size_t i = 0; i < builder->shapes.count; i++)
            if (builder->shapes.at[i].type == type)
                builder->shapes.at[i].size = 0;
    }
}

/* Where a weak map's entries are ordinary objects, they stay strongly held until a collection. */
static bool find_dying(struct builder *builder)
{
    const struct heap *heap = builder->heap;
    uint32_t node_count = graph_node_count(&heap->graph);
    if (!builder->spanning->interpreter->language->builds_collections)
        return true;
    if (!bitset_init(&builder->references, node_count, builder->error) ||
        !bitset_init(&builder->dying, node_count, builder->error))
        return false;
    for (size_t i = 0; i < heap->weak_edges.count; i++) {
        const struct weak_edge *edge = &heap->weak_edges.at[i];
        if (edge->strength != WEAK && edge->strength != PHANTOM)
            continue;
        bitset_add(&builder->references, edge->from);
        if (strength_of(&builder->tree->strength, edge->to) < SOFT)
            bitset_add(&builder->dying, edge->from);
    }
    return true;
}

static int by_node(const void *left, const void *right)
{
    const struct off_heap_block *a = left;
    const struct off_heap_block *b = right;
    return COMPARE(a->node, b->node);
}

static bool survey_off_heap(struct builder *builder)
{
    struct off_heap *found = &builder->off_heap;
    if (!find_off_heap(builder->spanning->interpreter, &builder->tree->strength, found,
                       builder->error) ||
        !bitset_init(&builder->keeps_off_heap, graph_node_count(&builder->heap->graph),
                     builder->error))
        return false;
    builder->spanning->off_heap = account_of(found);
    array_sort(&found->blocks, by_node);
    for (size_t i = 0; i < found->blocks.count && found->blocks.at[i].node != NONE; i++)
        bitset_add(&builder->keeps_off_heap, found->blocks.at[i].node);
    return true;
}

static uint64_t off_heap_of(const struct off_heap *found, uint32_t node)
{
    uint64_t bytes = 0;
    for (size_t i = FIRST_ROW(found->blocks, struct off_heap_block, node, node);
         i < found->blocks.count && found->blocks.at[i].node == node; i++)
        bytes += found->blocks.at[i].bytes;
    return bytes;
}

HOT_INLINE bool claim(struct builder *builder, uint32_t node)
{
    if (bitset_has(&builder->claimed, node))
        return false;
    bitset_add(&builder->claimed, node);
    return true;
}

/* There is room for every node. */
HOT_INLINE void append(u32_array *nodes, uint32_t node)
{
    nodes->at[nodes->count++] = node;
}

static int by_loader_and_key(const void *left, const void *right)
{
    const struct seed *a = left;
    const struct seed *b = right;
    if (a->loader != b->loader)
        return COMPARE(a->loader, b->loader);
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->node, b->node);
}

/* Classes, scopes and loaders are claimed beforehand, since any instance is a way to them. */
static bool claim_classes(struct builder *builder)
{
    const struct heap *heap = builder->heap;
    const struct strengths *strength = &builder->tree->strength;
    for (uint32_t type = 0; type < heap->types.count; type++) {
        uint32_t node = heap->types.at[type].node;
        uint32_t loader = heap->types.at[type].loader;
        if (node == NONE || strength_of(strength, node) != STRONG || !claim(builder, node))
            continue;
        if (loader == NONE || strength_of(strength, loader) != STRONG ||
            role_of_node(builder->spanning->interpreter, loader) != ROLE_LOADER)
            loader = heap->graph.root;
        else if (claim(builder, loader))
            append(&builder->waiting, loader);
        if (!array_push(&builder->classes, builder->error,
                        (struct seed){loader, node, builder->spanning->type_key.at[type]}))
            return false;
    }
    /* The application's scopes go first, so that what they share with others is theirs. */
    const struct interpreter *interpreter = builder->spanning->interpreter;
    for (size_t i = 0; i < interpreter->scopes.count; i++) {
        const struct module_scope *scope = &interpreter->scopes.at[i];
        uint64_t rank = (uint64_t)(OWNER_APPLICATION - scope->owner) << 62;
        if (claim(builder, scope->node) &&
            !array_push(
                &builder->classes, builder->error,
                (struct seed){heap->graph.root, scope->node, rank | hash_string(scope->name) >> 2}))
            return false;
    }
    array_sort(&builder->classes, by_loader_and_key);
    return true;
}

static void place_classes(struct builder *builder, uint32_t loader)
{
    for (size_t i = FIRST_ROW(builder->classes, struct seed, loader, loader);
         i < builder->classes.count && builder->classes.at[i].loader == loader; i++)
        append(&builder->spanning->node, builder->classes.at[i].node);
}

static bool sort_from(struct builder *builder, u32_array *nodes, size_t first)
{
    size_t count = nodes->count - first;
    size_t descents = 0;
    for (size_t i = first + 1; i < nodes->count; i++)
        descents += nodes->at[i] < nodes->at[i - 1];
    if (descents < WORTH_SORTING / 4)
        return true;
    if (!array_resize(&builder->sorting, count, builder->error))
        return false;
    for (size_t i = 0; i < count; i++)
        builder->sorting.at[i] = pair_key(nodes->at[first + i], 0);
    radix_sort_by_high_half(&builder->sorting, graph_node_count(&builder->heap->graph));
    for (size_t i = 0; i < count; i++)
        nodes->at[first + i] = (uint32_t)(builder->sorting.at[i] >> 32);
    return true;
}

HOT_INLINE void prefetch_ahead(const struct heap *heap, const u32_array *nodes, size_t at)
{
    if (at + 2 * (size_t)PREFETCH_DISTANCE >= nodes->count)
        return;
    uint32_t later = nodes->at[at + 2 * (size_t)PREFETCH_DISTANCE];
    graph_prefetch(&heap->graph, later);
    packed_prefetch_block(&heap->packed_shape_of, later);
    graph_prefetch_edges(&heap->graph, nodes->at[at + PREFETCH_DISTANCE]);
    packed_prefetch(&heap->packed_shape_of, nodes->at[at + PREFETCH_DISTANCE]);
}

/* It weighs nothing, and leads only to the entries that are chained to it. */
static void pass_over(struct builder *builder, uint32_t node)
{
    const struct heap *heap = builder->heap;
    struct edge_range edges = graph_edges(&heap->graph, node);
    for (const uint32_t *edge = edges.begin; edge != edges.end; edge++)
        if ((bitset_has(&builder->references, *edge) ||
             heap_type_of(heap, *edge) == heap_type_of(heap, node)) &&
            claim(builder, *edge))
            append(&builder->insides, *edge);
}

/* Sorts what a node refers to into insides, children and the next wave. Returns its size. */
HOT_INLINE uint64_t follow(struct builder *builder, uint32_t node, bool is_inside)
{
    if (UNLIKELY(builder->dying.count) && bitset_has(&builder->dying, node)) {
        pass_over(builder, node);
        return 0;
    }
    const struct shape_facts *shapes = builder->shapes.at;
    struct shape_facts own = shapes[heap_shape_of(builder->heap, node)];
    struct edge_range edges = graph_edges(&builder->heap->graph, node);
    for (const uint32_t *edge = edges.begin; edge != edges.end; edge++) {
        if (edges.end - edge > PREFETCH_DISTANCE)
            packed_prefetch(&builder->heap->packed_shape_of, edge[PREFETCH_DISTANCE]);
        if (!claim(builder, *edge))
            continue;
        struct shape_facts target = shapes[heap_shape_of(builder->heap, *edge)];
        if (target.role == ROLE_STACK)
            append(&builder->waiting, *edge);
        else if (leads_inside(classify_edge(builder->spanning->interpreter, own.type, is_inside,
                                            target.type, NULL)))
            append(&builder->insides, *edge);
        else
            append(&builder->spanning->node, *edge);
    }
    if (UNLIKELY(bitset_has(&builder->keeps_off_heap, node)))
        own.size += off_heap_of(&builder->off_heap, node);
    return own.size;
}

HOT_INLINE bool expand(struct builder *builder, size_t place)
{
    struct spanning_tree *spanning = builder->spanning;
    u32_array *insides = &builder->insides;
    uint32_t node = spanning->node.at[place];
    size_t first = spanning->node.count;
    spanning->first_child.at[place] = (uint32_t)first;
    if (builder->shapes.at[heap_shape_of(builder->heap, node)].role == ROLE_LOADER)
        place_classes(builder, node);
    insides->count = 0;
    uint64_t weight = follow(builder, node, false);
    for (size_t i = 0; i < insides->count; i++) {
        size_t before = insides->count;
        prefetch_ahead(builder->heap, insides, i);
        weight += follow(builder, insides->at[i], true);
        if (insides->count - before >= WORTH_SORTING && !sort_from(builder, insides, before))
            return false;
    }
    spanning->weight.at[place] = weight;
    return spanning->node.count - first < WORTH_SORTING ||
           sort_from(builder, &spanning->node, first);
}

/* Hangs what was waiting under a new top, and goes on until nothing but threads and frames is new.
 */
static bool run_wave(struct builder *builder)
{
    struct spanning_tree *spanning = builder->spanning;
    uint32_t root = builder->heap->graph.root;
    size_t top = spanning->node.count;
    size_t room = graph_node_count(&builder->heap->graph) + spanning->tops.count + 2;
    if (room > MAX_NODES)
        return fail(builder->error, "the dump has too many objects to compare");
    if (!array_push(&spanning->tops, builder->error, (uint32_t)top) ||
        !array_reserve(&spanning->node, room, builder->error) ||
        !array_resize(&spanning->first_child, room, builder->error) ||
        !array_resize(&spanning->weight, room, builder->error))
        return false;
    append(&spanning->node, root);
    for (size_t i = 0; i < builder->waiting.count; i++)
        append(&spanning->node, builder->waiting.at[i]);
    builder->waiting.count = 0;
    if (!top) {
        place_classes(builder, root);
        if (!expand(builder, top))
            return false;
    }
    spanning->first_child.at[top] = (uint32_t)top;
    for (size_t place = top + 1; place < spanning->node.count; place++) {
        prefetch_ahead(builder->heap, &spanning->node, place);
        if (!expand(builder, place))
            return false;
    }
    return true;
}

/* These are as good as strongly held for as long as the finalizer is behind. */
static void await_finalizable(struct builder *builder)
{
    const struct heap *heap = builder->heap;
    for (size_t i = 0; i < heap->weak_edges.count; i++) {
        const struct weak_edge *edge = &heap->weak_edges.at[i];
        if (edge->strength == FINALIZER &&
            strength_of(&builder->tree->strength, edge->to) == FINALIZER &&
            claim(builder, edge->to))
            append(&builder->waiting, edge->to);
    }
}

static void add_up_weights(struct spanning_tree *spanning)
{
    size_t count = spanning->node.count;
    spanning->first_child.at[count] = (uint32_t)count;
    for (size_t place = count; place-- > 0;) {
        uint64_t below = 0;
        FOR_EACH_HELD (child, spanning, place)
            below += spanning->weight.at[child];
        spanning->weight.at[place] += below;
    }
}

bool spanning_tree_build(struct spanning_tree *spanning, struct interpreter *interpreter,
                         const struct tree *tree, bool only_lasting, struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    uint32_t node_count = graph_node_count(&heap->graph);
    *spanning = (struct spanning_tree){.interpreter = interpreter, .heap = heap};
    SCOPED(builder_free) struct builder builder = {spanning, heap, tree, .error = error};
    if ((interpreter->language->has_module_scopes &&
         !interpreter_find_owners(interpreter, error)) ||
        !describe_types(&builder) || !survey_off_heap(&builder) ||
        !bitset_init(&builder.claimed, node_count, error) ||
        !array_reserve(&builder.insides, node_count, error) ||
        !array_reserve(&builder.waiting, node_count, error))
        return false;
    if (only_lasting && !find_dying(&builder))
        return false;
    if (only_lasting)
        omit_code(&builder);
    claim(&builder, heap->graph.root);
    if (!claim_classes(&builder))
        return false;
    bool strong = true;
    do {
        if (!run_wave(&builder))
            return false;
        if (strong && !builder.waiting.count) {
            await_finalizable(&builder);
            strong = false;
        }
    } while (builder.waiting.count);
    add_up_weights(spanning);
    return true;
}
