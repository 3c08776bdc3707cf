#include "analysis/holder_tree/holder_links.h"

#include <pthread.h>

#define NODES_A_TASK (1U << 16)
#define NODES_A_BATCH 2048
#define HOLDERS_AHEAD 8
#define EDGES_PREFETCHED 4

/* Whose references are all taken for elements. */
#define NAMELESS_ROLES (1U << ROLE_ARRAY | 1U << ROLE_PART | 1U << ROLE_HIDDEN)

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
    size_t unnamed; /* at least as many as its fields that are still needed */
    struct error *error;
    bool failed;
    char apart[64]; /* keeps the next thread's off its cache lines */
};

struct linking {
    const struct interpreter *interpreter;
    struct holder_links *links;
    const struct heap *heap;
    const struct tree *tree;
    u8_array roles;        /* by shape */
    u8_array has_children; /* by node */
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
    array_free(&linking->roles);
    array_free(&linking->has_children);
    link_table_free(&linking->shared);
}

void holder_links_free(struct holder_links *links)
{
    array_free(&links->hangings);
    array_free(&links->named);
    array_free(&links->listed);
}

HOT_INLINE enum role role_of(const struct linking *linking, uint32_t node)
{
    return linking->roles.at[heap_shape_of(linking->heap, node)];
}

HOT_INLINE bool same_link(const struct holder_link *a, const struct holder_link *b)
{
    return a->name == b->name && a->type == b->type && a->kind == b->kind &&
           a->root_kind == b->root_kind && a->is_inside == b->is_inside;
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
    else if (hanging->link == HANGS_SHARED)
        hanging->link = HANGS_AS_ELEMENT;
}

static bool link_field(void *context, const struct field *field)
{
    struct linker *linker = context;
    const struct linking *linking = linker->linking;
    struct holder_links *links = linking->links;
    uint32_t node = field->target;
    if (node == NONE ||
        (field->strength != STRONG && strength_of(&linking->tree->strength, node) == STRONG))
        return true;
    if (is_element_link(link_of_field(field)) || hides_name(linking->interpreter, field)) {
        link_element(linking, linker->holder, node);
    } else if (links->hangings.at[node].dominator_plus_one == linker->holder + 1 &&
               links->hangings.at[node].link < FIRST_NAMED_LINK) {
        struct holder_link link = {
            .name = field->name,
            .kind = field->kind,
            .root_category = field->root_kind ? (enum root_category)field->index : ROOT_OTHER,
            .root_kind = field->root_kind,
            .type = heap_type_of(linking->heap, node),
        };
        link.is_inside = leads_inside(classify_edge(linking->interpreter,
                                                    heap_type_of(linking->heap, linker->holder),
                                                    false, link.type, field));
        linker->failed = !number_link(linker, &link, &links->hangings.at[node].link);
        linker->unnamed -= role_of(linking, node) != ROLE_PART;
    }
    return !linker->failed && linker->unnamed;
}

/* Reads the holder's fields, as far as they are needed. */
HOT_INLINE void link_fields(struct linker *linker, uint32_t holder, enum role role)
{
    const struct linking *linking = linker->linking;
    struct edge_range edges = graph_edges(&linking->heap->graph, holder);
    struct weak_range weak = heap_weak_edges(linking->heap, holder);
    bool hides_parts =
        role == ROLE_COLLECTION && bitset_has(&linking->interpreter->implements_collection,
                                              heap_type_of(linking->heap, holder));
    size_t unnamed = (size_t)(weak.end - weak.begin);
    bool has_others = false;
    for (const uint32_t *target = edges.begin; target < edges.end; target++) {
        if (linking->links->hangings.at[*target].dominator_plus_one != holder + 1)
            has_others = true;
        else
            unnamed += !hides_parts || role_of(linking, *target) != ROLE_PART;
    }
    /* A collection's other targets may be elements, which are to be listed. */
    linker->unnamed = unnamed + (role == ROLE_COLLECTION && has_others);
    linker->holder = holder;
    if (linker->unnamed)
        inspect_references(&linker->inspector, holder, true, link_field, linker);
}

/* A branch's own arrays and collections are more of the collection that it is part of. */
static void link_insides(const struct linking *linking, uint32_t branch)
{
    struct edge_range edges = graph_edges(&linking->heap->graph, branch);
    for (const uint32_t *target = edges.begin; target < edges.end; target++) {
        struct hanging *hanging = &linking->links->hangings.at[*target];
        if (hanging->dominator_plus_one == branch + 1 &&
            classify_edge(linking->interpreter, heap_type_of(linking->heap, branch), true,
                          heap_type_of(linking->heap, *target), NULL) == LINK_INSIDE)
            hanging->link = HANGS_INSIDE;
    }
}

HOT_INLINE void link_elements(const struct linking *linking, uint32_t holder)
{
    struct edge_range edges = graph_edges(&linking->heap->graph, holder);
    struct weak_range weak = heap_weak_edges(linking->heap, holder);
    for (const uint32_t *target = edges.begin; target < edges.end; target++)
        link_element(linking, holder, *target);
    for (const struct weak_edge *edge = weak.begin; edge < weak.end; edge++)
        link_element(linking, holder, edge->to);
    if (UNLIKELY(bitset_has(&linking->interpreter->branches, heap_type_of(linking->heap, holder))))
        link_insides(linking, holder);
}

HOT_INLINE void prefetch_targets(const struct linking *linking, uint32_t holder)
{
    const struct graph *graph = &linking->heap->graph;
    size_t first = graph_first_edge(graph, holder);
    for (size_t edge = first; edge < MIN(first + EDGES_PREFETCHED, graph->targets.count); edge++)
        __builtin_prefetch(&linking->links->hangings.at[graph->targets.at[edge]]);
}

/* Nodes are sorted into two lists without a branch, since roles come in no order. */
static bool link_batch(struct linker *linker, uint32_t first, uint32_t end)
{
    const struct linking *linking = linker->linking;
    uint32_t with_fields[NODES_A_BATCH];
    uint32_t with_elements[NODES_A_BATCH];
    size_t field_count = 0;
    size_t element_count = 0;
    uint64_t shapes[NODES_A_BATCH];
    packed_read(&linking->heap->packed_shape_of, first, end - first, shapes);
    for (uint32_t node = first; node < end; node++) {
        unsigned role = (unsigned)(strength_of(&linking->tree->strength, node) != UNREACHABLE)
                        << linking->roles.at[shapes[node - first]];
        /* Most objects dominate nothing, and then only a collection's fields say anything. */
        bool may_name =
            linking->has_children.at[node] | bitset_has(&linking->heap->has_weak_edges, node);
        unsigned wanted =
            (-(unsigned)may_name & ~(NAMELESS_ROLES | 1U << ROLE_DATA)) | 1U << ROLE_COLLECTION;
        with_fields[field_count] = with_elements[element_count] = node;
        field_count += (role & wanted) != 0;
        element_count += (role & NAMELESS_ROLES) != 0;
    }
    for (size_t i = 0; i < element_count; i++) {
        prefetch_targets(linking, with_elements[MIN(i + HOLDERS_AHEAD, element_count - 1)]);
        link_elements(linking, with_elements[i]);
    }
    for (size_t i = 0; i < field_count && !linker->failed; i++) {
        prefetch_targets(linking, with_fields[MIN(i + HOLDERS_AHEAD, field_count - 1)]);
        link_fields(linker, with_fields[i], role_of(linking, with_fields[i]));
    }
    return !linker->failed;
}

static bool link_nodes(void *context, unsigned worker, size_t task, struct error *error)
{
    struct linking *linking = context;
    struct linker *linker = &linking->linkers.at[worker];
    size_t end = MIN((task + 1) * NODES_A_TASK, graph_node_count(&linking->heap->graph));
    linker->error = error;
    for (size_t first = task * NODES_A_TASK; first < end; first += NODES_A_BATCH)
        if (!link_batch(linker, (uint32_t)first, (uint32_t)MIN(first + NODES_A_BATCH, end)))
            return false;
    return inspector_check(&linker->inspector, error);
}

static void note_dominators(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    const struct linking *linking = context;
    const struct tree *tree = linking->tree;
    struct hanging *hangings = linking->links->hangings.at;
    for (uint32_t position = (uint32_t)begin; position < end; position++) {
        __builtin_prefetch(&hangings[tree->node.at[MIN(position + POSITIONS_AHEAD, end - 1)]]);
        linking->has_children.at[tree->node.at[position]] = tree_end(tree, position) > position + 1;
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
    struct linking linking = {interpreter, links, heap, tree, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!array_resize(&links->hangings, count, error) ||
        !array_resize(&linking.has_children, count, error) ||
        !bitset_init(&links->listed, count, error) ||
        !array_resize(&linking.roles, heap->shapes.count, error) ||
        !array_resize(&linking.linkers, threads, error))
        return false;
    for (size_t shape = 0; shape < heap->shapes.count; shape++)
        linking.roles.at[shape] = interpreter->roles.at[heap->shapes.at[shape].type];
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
