#include "analysis/holder_links.h"

#include <pthread.h>

#define NODES_A_TASK (1U << 16)
#define EDGES_AHEAD 32

struct link_table {
    ARRAY(struct holder_link) links;
    struct map by_hash;
};

struct linking;

/* A thread's own. It remembers the links that it has met, and so seldom takes the lock. */
struct linker {
    struct linking *linking;
    struct inspector inspector;
    struct link_table seen;
    u32_array numbers; /* of those, in the shared table */
    uint32_t holder;
    struct error *error;
    bool failed;
    char apart[64]; /* keeps the next thread's off its cache lines */
};

struct linking {
    struct holder_links *links;
    const struct interpreter *interpreter;
    const struct heap *heap;
    const struct tree *tree;
    ARRAY(struct linker) linkers;
    pthread_mutex_t lock;
    struct link_table shared;
};

static void link_table_free(struct link_table *table)
{
    array_free(&table->links);
    map_free(&table->by_hash);
}

static void linking_free(struct linking *linking)
{
    for (size_t i = 0; i < linking->linkers.count; i++) {
        inspector_free(&linking->linkers.at[i].inspector);
        link_table_free(&linking->linkers.at[i].seen);
        array_free(&linking->linkers.at[i].numbers);
    }
    array_free(&linking->linkers);
    link_table_free(&linking->shared);
}

void holder_links_free(struct holder_links *links)
{
    array_free(&links->hangings);
    array_free(&links->named);
    array_free(&links->listed);
    array_free(&links->runtime_types);
}

HOT_INLINE bool same_link(const struct holder_link *a, const struct holder_link *b)
{
    return a->name == b->name && a->type == b->type && a->kind == b->kind &&
           a->root_kind == b->root_kind && a->runtimes_own == b->runtimes_own;
}

/* Links that collide take the following keys. */
HOT_INLINE bool intern_link(struct link_table *table, const struct holder_link *link,
                            uint32_t *index, struct error *error)
{
    uint64_t key = pair_key(link->type, 0) + (uintptr_t)link->name * 64;
    for (; (*index = map_get(&table->by_hash, key)) != NONE; key++)
        if (same_link(&table->links.at[*index], link))
            return true;
    *index = (uint32_t)table->links.count;
    return map_put(&table->by_hash, key, *index, error) && array_push(&table->links, error, *link);
}

static bool number_link(struct linker *linker, const struct holder_link *link, uint32_t *number)
{
    struct linking *linking = linker->linking;
    uint32_t index = 0;
    if (!intern_link(&linker->seen, link, &index, linker->error))
        return false;
    if (UNLIKELY(index == linker->numbers.count)) {
        uint32_t shared = 0;
        pthread_mutex_lock(&linking->lock);
        bool interned = intern_link(&linking->shared, link, &shared, linker->error);
        pthread_mutex_unlock(&linking->lock);
        if (!interned || !array_push(&linker->numbers, linker->error, FIRST_NAMED_LINK + shared))
            return false;
    }
    *number = linker->numbers.at[index];
    return true;
}

/* Only the dominator's thread writes an object's link. */
HOT_INLINE void link_element(const struct linking *linking, uint32_t holder, uint32_t node)
{
    struct hanging *hanging = &linking->links->hangings.at[node];
    if (hanging->dominator_plus_one != holder + 1)
        bitset_add_atomic(&linking->links->listed, node);
    else if (hanging->link == LINK_SHARED)
        hanging->link = LINK_ELEMENT;
}

static bool link_field(void *context, const struct field *field)
{
    struct linker *linker = context;
    const struct linking *linking = linker->linking;
    struct holder_links *links = linking->links;
    uint32_t node = field->target;
    if (node == NONE || (field->strength != STRONG && linking->tree->strength.at[node] == STRONG))
        return true;
    if (field->kind == FIELD_ELEMENT || field->kind == FIELD_KEY ||
        field->reported_kind == HF_REF_KEY) {
        link_element(linking, linker->holder, node);
    } else if (links->hangings.at[node].dominator_plus_one == linker->holder + 1 &&
               links->hangings.at[node].link < FIRST_NAMED_LINK) {
        struct holder_link link = {
            .name = field->name,
            .kind = field->kind,
            .root_kind = field->kind == FIELD_ROOT ? (enum root_kind)field->index : ROOT_UNKNOWN,
            .type = heap_type_of(linking->heap, node),
            .runtimes_own = field->kind == FIELD_INSTANCE &&
                            bitset_has(&links->runtime_types, field->declared_in)};
        linker->failed = !number_link(linker, &link, &links->hangings.at[node].link);
    }
    return !linker->failed;
}

HOT_INLINE void link_node(struct linker *linker, uint32_t node, struct edge_range edges)
{
    const struct linking *linking = linker->linking;
    const struct hanging *hangings = linking->links->hangings.at;
    enum role role = role_of_node(linking->interpreter, node);
    if (role == ROLE_DATA || linking->tree->strength.at[node] == UNREACHABLE)
        return;
    struct weak_range weak = heap_weak_edges(linking->heap, node);
    if (role == ROLE_ARRAY || is_inner_role(role)) {
        for (const uint32_t *target = edges.begin; target < edges.end; target++)
            link_element(linking, node, *target);
        for (const struct weak_edge *edge = weak.begin; edge < weak.end; edge++)
            link_element(linking, node, edge->to);
        return;
    }
    while (edges.begin < edges.end && hangings[*edges.begin].dominator_plus_one != node + 1)
        edges.begin++;
    if (edges.begin < edges.end || weak.begin != weak.end) {
        linker->holder = node;
        inspect_fields(&linker->inspector, node, link_field, linker);
    }
}

static bool link_nodes(void *context, unsigned worker, size_t task, struct error *error)
{
    struct linking *linking = context;
    struct linker *linker = &linking->linkers.at[worker];
    const struct graph *graph = &linking->heap->graph;
    uint32_t node = (uint32_t)(task * NODES_A_TASK);
    size_t end = MIN((task + 1) * NODES_A_TASK, graph_node_count(graph));
    size_t fetched = ascending_get(&graph->first_edge, node);
    linker->error = error;
    for (; node < end && !linker->failed; node++) {
        struct edge_range edges = graph_edges(graph, node);
        size_t ahead =
            MIN(ascending_get(&graph->first_edge, node) + EDGES_AHEAD, graph->targets.count);
        for (fetched = MAX(fetched + EDGES_AHEAD, ahead) - EDGES_AHEAD; fetched < ahead; fetched++)
            __builtin_prefetch(&linking->links->hangings.at[graph->targets.at[fetched]]);
        link_node(linker, node, edges);
    }
    return !linker->failed && inspector_check(&linker->inspector, error);
}

static void note_dominators(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    const struct linking *linking = context;
    const struct tree *tree = linking->tree;
    struct hanging *hangings = linking->links->hangings.at;
    for (uint32_t position = (uint32_t)begin; position < end; position++) {
        __builtin_prefetch(&hangings[tree->node.at[MIN(position + POSITIONS_AHEAD, end - 1)]]);
        FOR_EACH_CHILD (child, tree, position)
            hangings[tree->node.at[child]].dominator_plus_one = tree->node.at[position] + 1;
    }
}

bool holder_links_find(struct holder_links *links, const struct interpreter *interpreter,
                       const struct tree *tree, unsigned threads, struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    size_t count = graph_node_count(&heap->graph);
    SCOPED(linking_free)
    struct linking linking = {links, interpreter, heap, tree, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!array_resize(&links->hangings, count, error) ||
        !bitset_init(&links->listed, count, error) ||
        !bitset_init(&links->runtime_types, heap->types.count, error) ||
        !array_resize(&linking.linkers, threads, error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++)
        if (interpreter->language->is_runtime_class(heap_type_name(heap, type)))
            bitset_add(&links->runtime_types, type);
    for (unsigned i = 0; i < threads; i++) {
        linking.linkers.at[i].linking = &linking;
        inspector_init(&linking.linkers.at[i].inspector, heap);
    }
    parallel_slices(threads, tree->node.count, note_dominators, &linking);
    if (!parallel_for(threads, (count + NODES_A_TASK - 1) / NODES_A_TASK, link_nodes, &linking,
                      error))
        return false;
    array_move(&links->named, &linking.shared.links);
    return true;
}
