/* A loader that was closed or stopped is stale. Any other is in use if something holds it as a
 * loader, since whoever means to keep one does so.
 *
 * A heap may have a loader for every few objects, so nothing here makes a path, or reads more than
 * a loader's own fields. One search serves them all, and each looks a few steps back along it. */
#include "languages/java/causes/stale_loaders.h"

#include "analysis/dominators/locator.h"
#include "analysis/paths/edge_scan.h"
#include "languages/java/runtime.h"

#include <assert.h>

/* A loader's classes take memory that no dump shows, so this many matter however small they look.
 */
#define PILE 500

#define MOST_STEPS_BACK 64

void loaders_free(loader_list *loaders)
{
    for (size_t i = 0; i < loaders->count; i++)
        array_free(&loaders->at[i].positions);
    array_free(loaders);
}

bool is_programs_loader(struct inspector *inspector, uint32_t node)
{
    const char *name = heap_class_name(inspector->heap, node);
    return (!java_is_runtime_class(name) ||
            (starts_with(name, "java.net.") && ends_with(name, "URLClassLoader"))) &&
           is_instance_of(inspector, node, "java.lang.ClassLoader");
}

struct listing {
    struct map by_node;
    struct map by_class_name; /* with the loader's own class */
    struct search search;     /* zeroed until it is needed */
    struct map containers;    /* by the nodes inside them that have been passed */
    struct map pins_in;       /* by container: how many loaders it pins */
};

static void listing_free(struct listing *listing)
{
    map_free(&listing->by_node);
    map_free(&listing->by_class_name);
    search_free(&listing->search);
    map_free(&listing->containers);
    map_free(&listing->pins_in);
}

/* For now, `positions` are nodes. */
static bool list_loaders(struct namer *namer, struct listing *listing, loader_list *loaders)
{
    const struct heap *heap = namer->heap;
    for (const struct type *type = heap->types.at; type < array_end(&heap->types); type++) {
        if (type->loader == NONE || type->node == NONE ||
            strength_of(&namer->tree->strength, type->loader) != STRONG ||
            !is_programs_loader(&namer->interpreter->inspector, type->loader))
            continue;
        uint32_t index = map_get(&listing->by_node, type->loader);
        if (index == NONE) {
            index = (uint32_t)loaders->count;
            bool stopped = java_loader_is_stopped(&namer->interpreter->inspector, type->loader);
            if (!map_put(&listing->by_node, type->loader, index, namer->error) ||
                !array_push(
                    loaders, namer->error,
                    (struct loader){type->loader, NONE, .container = NONE,
                                    .staleness = stopped ? LOADER_STOPPED : LOADER_IN_USE,
                                    .is_one_of_many =
                                        heap->shapes.at[heap_shape_of(heap, type->loader)].count >=
                                        PILE}) ||
                !array_push(&loaders->at[index].positions, namer->error, type->loader))
                return false;
        }
        uint64_t key = pair_key(type->name, heap_type_of(heap, type->loader));
        uint32_t first = map_get(&listing->by_class_name, key);
        if (first != NONE && first != index)
            loaders->at[index].twin = loaders->at[first].twin = MIN(loaders->at[first].twin, first);
        if (!array_push(&loaders->at[index].positions, namer->error, type->node) ||
            (first == NONE && !map_put(&listing->by_class_name, key, index, namer->error)))
            return false;
    }
    return true;
}

static bool is_open_question(const struct loader *loader)
{
    return loader->staleness == LOADER_IN_USE && !loader->held &&
           (loader->twin != NONE || !loader->serves_thread);
}

/* What the roots and the threads say needs no search, and settles it for most programs. */
static void note_roots(struct namer *namer, const struct listing *listing, loader_list *loaders)
{
    const struct heap *heap = namer->heap;
    for (size_t i = 0; i < heap->roots.count; i++)
        if (map_get(&listing->by_node, heap->roots.at[i].node) != NONE)
            loaders->at[map_get(&listing->by_node, heap->roots.at[i].node)].held = true;
    for (uint32_t i = 0; i < heap->threads.count; i++) {
        if (java_describe_thread(heap, i).is_virtual)
            continue;
        uint32_t context = inspect_reference(&namer->interpreter->inspector,
                                             heap->threads.at[i].node, "contextClassLoader");
        if (map_get(&listing->by_node, context) != NONE)
            loaders->at[map_get(&listing->by_node, context)].serves_thread = true;
    }
}

static bool locate_loaders(const struct namer *namer, loader_list *loaders)
{
    SCOPED(locator_free) struct locator locator = {0};
    if (!locator_init(&locator, namer->heap, namer->error))
        return false;
    for (struct loader *loader = loaders->at; loader < array_end(loaders); loader++) {
        if (loader->staleness == LOADER_IN_USE && !is_open_question(loader))
            loader->positions.count = 0;
        for (size_t i = 0; i < loader->positions.count; i++)
            locator_want(&locator, loader->positions.at[i]);
    }
    if (!locator_run(&locator, namer->tree, namer->threads, namer->error))
        return false;
    for (struct loader *loader = loaders->at; loader < array_end(loaders); loader++) {
        for (size_t i = 0; i < loader->positions.count; i++)
            loader->positions.at[i] = locator_position(&locator, loader->positions.at[i]);
        keep_outermost(namer->tree, &loader->positions);
    }
    return true;
}

/* The first node on the way to `node` that belongs to the loader; NONE if there is none. */
static bool find_entrance(struct namer *namer, struct search *search, uint32_t node,
                          uint32_t loader, uint32_t *entrance)
{
    *entrance = NONE;
    if (!search->heap &&
        !search_init_for_naming(search, namer->interpreter, namer->tree, namer->error))
        return false;
    search->threads = namer->threads;
    if (!search_reach(search, node))
        return fail(namer->error, "the index is inconsistent; run again with --no-cache");
    for (unsigned back = 0; back < MOST_STEPS_BACK && heap_is_object(namer->heap, node); back++) {
        *entrance = belongs_to_loader(namer->heap, node, loader) ? node : *entrance;
        node = search_parent(search, node);
    }
    return true;
}

/* The runtime's own links to a loader come with its classes, or are inherited by a new thread. */
static bool holds_as_loader(struct namer *namer, struct search *search, uint32_t from,
                            uint32_t loader, bool *holds)
{
    const struct heap *heap = namer->heap;
    uint32_t entrance = NONE;
    if (belongs_to_loader(heap, from, loader) ||
        java_is_a(heap, from, "java.security.ProtectionDomain") ||
        java_is_a(heap, from, "java.lang.Module") ||
        java_extends(heap, heap_type_of(heap, from), "java.lang.Thread"))
        return true;
    if (!find_entrance(namer, search, from, loader, &entrance))
        return false;
    *holds = entrance == NONE;
    return true;
}

static bool is_small(const struct namer *namer, const struct loader *loader, uint64_t threshold)
{
    return tree_retained_by_all(namer->tree, &loader->positions) < threshold;
}

static bool find_holders(struct namer *namer, struct search *search, uint64_t threshold,
                         loader_list *loaders)
{
    SCOPED_ARRAY bitset wanted = {0};
    SCOPED_ARRAY u64_array edges = {0};
    if (!bitset_init(&wanted, graph_node_count(&namer->heap->graph), namer->error))
        return false;
    bool any = false;
    for (struct loader *loader = loaders->at; loader < array_end(loaders); loader++) {
        /* A small loader with no twin is given the benefit of the doubt. */
        loader->held |=
            loader->twin == NONE && !loader->is_one_of_many && is_small(namer, loader, threshold);
        any |= is_open_question(loader);
        if (is_open_question(loader))
            bitset_add(&wanted, loader->node);
    }
    if (any && !scan_for_referrers(namer->heap, namer->tree, &wanted, namer->threads, &edges,
                                   namer->error))
        return false;
    for (struct loader *loader = loaders->at; loader < array_end(loaders); loader++)
        for (size_t i = first_edge_to(&edges, loader->node);
             !loader->held && i < edges.count && edges.at[i] >> 32 == loader->node; i++)
            if (!holds_as_loader(namer, search, (uint32_t)edges.at[i], loader->node, &loader->held))
                return false;
    return true;
}

static bool is_container(const struct namer *namer, uint32_t node)
{
    enum role role = role_of_node(namer->interpreter, node);
    return role == ROLE_COLLECTION || role == ROLE_PART || role == ROLE_ARRAY;
}

/* The outermost of the containers that the search went through just before a node. Each is passed
 * once, since a linked list may be as long as there are loaders. */
static bool find_container(const struct namer *namer, struct listing *listing, uint32_t node,
                           uint32_t *container)
{
    const struct search *search = &listing->search;
    uint32_t first = search_parent(search, node);
    uint32_t end = first;
    *container = NONE;
    for (; is_container(namer, end) && map_get(&listing->containers, end) == NONE;
         end = search_parent(search, end))
        *container = end;
    *container = is_container(namer, end) ? map_get(&listing->containers, end) : *container;
    for (uint32_t at = first; at != end; at = search_parent(search, at))
        if (!map_put(&listing->containers, at, *container, namer->error))
            return false;
    return true;
}

static bool find_pins(struct namer *namer, struct listing *listing, loader_list *loaders)
{
    for (struct loader *loader = loaders->at; loader < array_end(loaders); loader++) {
        if (loader->staleness == LOADER_IN_USE && !is_open_question(loader))
            continue;
        if (!find_entrance(namer, &listing->search, loader->node, loader->node, &loader->pin) ||
            !find_container(namer, listing, loader->pin, &loader->container))
            return false;
        bool is_contained = loader->container != NONE;
        loader->keeper =
            search_parent(&listing->search, is_contained ? loader->container : loader->pin);
        uint32_t before = map_get(&listing->pins_in, loader->container);
        if (is_contained && !map_put(&listing->pins_in, loader->container,
                                     before == NONE ? 1 : before + 1, namer->error))
            return false;
    }
    for (struct loader *loader = loaders->at; loader < array_end(loaders); loader++)
        loader->is_in_pile =
            loader->container != NONE && map_get(&listing->pins_in, loader->container) >= PILE;
    return true;
}

static bool is_behind_a_static(const struct namer *namer, const struct search *search,
                               uint32_t node)
{
    for (unsigned back = 0; back < MOST_STEPS_BACK && heap_is_object(namer->heap, node); back++) {
        if (role_of_node(namer->interpreter, node) == ROLE_CLASS)
            return true;
        node = search_parent(search, node);
    }
    return false;
}

/* An instance in a plain field is how a program holds its current plugin. One in a collection, or
 * in a thread, is how it forgets an old one. */
static enum staleness judge(const struct namer *namer, const struct search *search,
                            const struct loader *loader, bool twin_is_held, uint64_t threshold)
{
    assert(search->parent.at); /* it has found the loader's pin */
    bool in_collection = loader->container != NONE;
    bool in_thread = !is_behind_a_static(namer, search, loader->keeper);
    if (loader->twin != NONE &&
        (twin_is_held || in_collection || (in_thread && loader->pin == loader->node)))
        return LOADER_REPLACED;
    if (loader->is_in_pile)
        return LOADER_PILED;
    return loader->twin == NONE && in_collection && !is_small(namer, loader, threshold)
               ? LOADER_ORPHANED
               : LOADER_IN_USE;
}

bool judge_loaders(struct namer *namer, uint64_t threshold, loader_list *loaders)
{
    SCOPED(listing_free) struct listing listing = {0};
    SCOPED_ARRAY bitset has_held_twin = {0};
    if (!list_loaders(namer, &listing, loaders))
        return false;
    if (!loaders->count)
        return true;
    note_roots(namer, &listing, loaders);
    if (!locate_loaders(namer, loaders) ||
        !find_holders(namer, &listing.search, threshold, loaders) ||
        !find_pins(namer, &listing, loaders) ||
        !bitset_init(&has_held_twin, loaders->count, namer->error))
        return false;
    for (const struct loader *loader = loaders->at; loader < array_end(loaders); loader++)
        if (loader->held && loader->twin != NONE)
            bitset_add(&has_held_twin, loader->twin);
    for (struct loader *loader = loaders->at; loader < array_end(loaders); loader++)
        if (is_open_question(loader))
            loader->staleness =
                judge(namer, &listing.search, loader,
                      loader->twin != NONE && bitset_has(&has_held_twin, loader->twin), threshold);
    return true;
}
