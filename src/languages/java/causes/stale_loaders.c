/* A loader that was closed or stopped is stale. Any other is in use if something holds it as a
 * loader, since whoever means to keep one does so. */
#include "languages/java/causes/stale_loaders.h"

#include "analysis/dominators/locator.h"
#include "analysis/paths/edge_scan.h"

#define URL_LOADER "java.net.URLClassLoader"
#define TOMCAT_LOADER "org.apache.catalina.loader.WebappClassLoaderBase"

void loaders_free(loader_list *loaders)
{
    for (size_t i = 0; i < loaders->count; i++)
        array_free(&loaders->at[i].positions);
    array_free(loaders);
}

bool belongs_to_loader(const struct heap *heap, uint32_t node, uint32_t loader)
{
    uint32_t class = heap_type_of_class_object(heap, node);
    return node == loader ||
           heap->types.at[class == NONE ? heap_type_of(heap, node) : class].loader == loader;
}

bool find_pin(struct namer *namer, uint32_t loader, struct path *path, size_t *length)
{
    if (!find_path_to_node(&namer->paths, loader, path))
        return false;
    for (*length = 1; !belongs_to_loader(namer->heap, path->steps[*length - 1].node, loader);)
        ++*length;
    return true;
}

static bool is_stopped(struct inspector *inspector, uint32_t node)
{
    const struct heap *heap = inspector->heap;
    struct field field;
    int64_t closed = 0;
    if (inspect_declared_field(inspector, node, TOMCAT_LOADER, "state", &field) &&
        field.target != NONE) {
        uint32_t states = heap->types.at[heap_type_of(heap, field.target)].node;
        return field.target == inspect_reference(inspector, states, "STOPPED") ||
               field.target == inspect_reference(inspector, states, "DESTROYED");
    }
    return inspect_declared_field(inspector, node, URL_LOADER, "ucp", &field) &&
           inspect_integer(inspector, field.target, "closed", &closed) && closed;
}

static bool is_programs_own(const struct namer *namer, uint32_t node)
{
    const char *name = heap_class_name(namer->heap, node);
    return namer->tree->strength.at[node] == STRONG &&
           (!java_is_runtime_class(name) ||
            (starts_with(name, "java.net.") && ends_with(name, "URLClassLoader")));
}

struct listing {
    struct map by_node;
    struct map by_class_name; /* with the loader's own class */
};

static void listing_free(struct listing *listing)
{
    map_free(&listing->by_node);
    map_free(&listing->by_class_name);
}

/* For now, `positions` are nodes. */
static bool list_loaders(struct namer *namer, struct listing *listing, loader_list *loaders)
{
    const struct heap *heap = namer->heap;
    for (const struct type *type = heap->types.at; type < array_end(&heap->types); type++) {
        if (type->loader == NONE || type->node == NONE || !is_programs_own(namer, type->loader))
            continue;
        uint32_t index = map_get(&listing->by_node, type->loader);
        if (index == NONE) {
            index = (uint32_t)loaders->count;
            bool stopped = is_stopped(&namer->interpreter->inspector, type->loader);
            if (!map_put(&listing->by_node, type->loader, index, namer->error) ||
                !array_push(
                    loaders, namer->error,
                    (struct loader){type->loader, NONE,
                                    .staleness = stopped ? LOADER_STOPPED : LOADER_IN_USE}) ||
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

/* The runtime's own links to a loader come with its classes, or are inherited by a new thread. */
static bool holds_as_loader(struct namer *namer, uint32_t from, uint32_t loader, bool *holds)
{
    const struct heap *heap = namer->heap;
    if (belongs_to_loader(heap, from, loader) ||
        java_is_a(heap, from, "java.security.ProtectionDomain") ||
        java_is_a(heap, from, "java.lang.Module") ||
        java_extends(heap, heap_type_of(heap, from), "java.lang.Thread"))
        return true;
    if (!find_trail_to_node(&namer->paths, from))
        return false;
    *holds = true;
    for (size_t i = 1; i < namer->paths.trail.count; i++)
        *holds &= !belongs_to_loader(heap, namer->paths.trail.at[i], loader);
    return true;
}

static bool find_holders(struct namer *namer, uint64_t threshold, loader_list *loaders)
{
    SCOPED_ARRAY bitset wanted = {0};
    SCOPED_ARRAY u64_array edges = {0};
    if (!bitset_init(&wanted, graph_node_count(&namer->heap->graph), namer->error))
        return false;
    bool any = false;
    for (struct loader *loader = loaders->at; loader < array_end(loaders); loader++) {
        /* A small loader with no twin is given the benefit of the doubt. */
        loader->held |= loader->twin == NONE &&
                        tree_retained_by_all(namer->tree, &loader->positions) < threshold;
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
            if (!holds_as_loader(namer, (uint32_t)edges.at[i], loader->node, &loader->held))
                return false;
    return true;
}

/* An instance in a plain field is how a program holds its current plugin. One in a collection, or
 * in a thread, is how it forgets an old one. */
static bool judge(struct namer *namer, struct loader *loader, bool twin_is_held)
{
    struct path path;
    if (!find_pin(namer, loader->node, &path, &path.length))
        return false;
    const struct step *pin = &path.steps[path.length - 1];
    bool in_collection = pin->link == LINK_ELEMENT;
    struct holder holder;
    read_holder(namer->interpreter, &path, &holder);
    bool in_thread = holder_anchor(&holder)->phrase->kind != ANCHOR_GLOBAL;
    if (loader->twin != NONE &&
        (twin_is_held || in_collection || (in_thread && pin->node == loader->node)))
        loader->staleness = LOADER_REPLACED;
    else if (loader->twin == NONE && in_collection)
        loader->staleness = LOADER_ORPHANED;
    return true;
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
    if (!locate_loaders(namer, loaders) || !find_holders(namer, threshold, loaders) ||
        !bitset_init(&has_held_twin, loaders->count, namer->error))
        return false;
    for (const struct loader *loader = loaders->at; loader < array_end(loaders); loader++)
        if (loader->held && loader->twin != NONE)
            bitset_add(&has_held_twin, loader->twin);
    for (struct loader *loader = loaders->at; loader < array_end(loaders); loader++)
        if (is_open_question(loader) &&
            !judge(namer, loader, loader->twin != NONE && bitset_has(&has_held_twin, loader->twin)))
            return false;
    return true;
}
