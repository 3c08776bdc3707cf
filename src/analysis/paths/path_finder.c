#include "analysis/paths/path_finder.h"

#include <string.h>

/* A frame with no more than this many under it, all the runtime's, lasts as long as its thread. */
#define MOST_FRAMES_BENEATH 2

/* What is further than this from the application's own fields is named as well from the root. */
#define MOST_STEPS_IN_APPLICATION 600000

#define FAR_REACHING 1000000 /* nodes */

bool path_finder_init(struct path_finder *finder, struct interpreter *interpreter,
                      const struct tree *tree, struct error *error)
{
    *finder = (struct path_finder){interpreter, interpreter->inspector.heap, tree, .error = error,
                                   .threads = 1};
    return interpreter_find_owners(interpreter, error);
}

void path_finder_free(struct path_finder *finder)
{
    search_free(&finder->from_application);
    search_free(&finder->from_root);
    search_free(&finder->nearby);
    array_free(&finder->trail);
    array_free(&finder->scratch);
    array_free(&finder->dominator);
    array_free(&finder->is_direct);
}

void path_finder_shrink(struct path_finder *finder)
{
    struct search *searches[] = {&finder->from_root, &finder->nearby};
    for (size_t i = 0; i < COUNT_OF(searches); i++) {
        if (searches[i]->queue.count < FAR_REACHING)
            continue;
        search_free(searches[i]);
        *searches[i] = (struct search){0};
    }
}

bool path_finder_new_search(const struct path_finder *finder, struct search *search)
{
    if (!search_init_for_naming(search, finder->interpreter, finder->tree, finder->error) ||
        !search_narrow_first(search, finder->interpreter, finder->error))
        return false;
    search->threads = finder->threads;
    return search_only_for_trails(search, finder->error);
}

static bool is_lasting(const struct interpreter *interpreter, struct frame frame)
{
    uint32_t depth = interpreter->inspector.heap->threads.at[frame.thread].depth;
    /* Under an event loop, even the main coroutine has many frames beneath it. */
    if (interpreter->globals.count)
        return owner_of_frame(interpreter, &frame) == OWNER_APPLICATION;
    bool lasting = frame.depth < depth && depth - frame.depth <= MOST_FRAMES_BENEATH + 1 &&
                   owner_of_frame(interpreter, &frame) == OWNER_APPLICATION;
    while (lasting && ++frame.depth < depth)
        lasting = owner_of_frame(interpreter, &frame) == OWNER_RUNTIME;
    return lasting;
}

struct named_class {
    const char *name;
    uint32_t node;
};

static int by_name(const void *left, const void *right)
{
    const struct named_class *a = left;
    const struct named_class *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->node, b->node);
}

typedef ARRAY(struct named_class) named_classes;

/* Where modules have scopes, those stand for classes, and the global object goes before them. */
static bool add_scopes(struct path_finder *finder, named_classes *classes)
{
    const struct interpreter *interpreter = finder->interpreter;
    const struct heap *heap = finder->heap;
    for (size_t i = 0; i < interpreter->runtime_scopes.count; i++)
        search_block(&finder->from_application, interpreter->runtime_scopes.at[i]);
    for (size_t i = 0; i < interpreter->scopes.count + interpreter->globals.count; i++) {
        const struct module_scope *scope =
            i < interpreter->scopes.count ? &interpreter->scopes.at[i]
                                          : &interpreter->globals.at[i - interpreter->scopes.count];
        search_block(&finder->from_application, scope->node);
        if (scope->owner == OWNER_APPLICATION &&
            !array_push(classes, finder->error, (struct named_class){scope->name, scope->node}))
            return false;
    }
    for (size_t i = 0; interpreter->scopes.count && i < heap->roots.count; i++)
        if (heap->roots.at[i].category == ROOT_GLOBAL &&
            !array_push(classes, finder->error, (struct named_class){"", heap->roots.at[i].node}))
            return false;
    return true;
}

/* Any object leads to its class and so to everything, which is no way that the program has. Classes
 * are taken by name, since their addresses differ from run to run. */
static bool begin_in_application(struct path_finder *finder)
{
    const struct heap *heap = finder->heap;
    struct search *search = &finder->from_application;
    SCOPED_ARRAY named_classes classes = {0};
    if (!path_finder_new_search(finder, search))
        return false;
    search_clear(search);
    search->most_steps = MOST_STEPS_IN_APPLICATION;
    for (uint32_t type = 0; type < heap->types.count; type++) {
        const struct type *row = &heap->types.at[type];
        if (row->loader != NONE)
            search_block(search, row->loader);
        if (row->node == NONE)
            continue;
        search_block(search, row->node);
        if (owner_of_type(finder->interpreter, type) == OWNER_APPLICATION &&
            strength_of(&finder->tree->strength, row->node) == STRONG &&
            !array_push(&classes, finder->error,
                        (struct named_class){heap_type_name(heap, type), row->node}))
            return false;
    }
    for (size_t i = 0; i < heap->threads.count; i++)
        if (heap->threads.at[i].node != NONE && !heap->threads.at[i].suspended)
            search_block(search, heap->threads.at[i].node);
    if (!add_scopes(finder, &classes))
        return false;
    /* Cleaners and finalizers are all in one list, so each leads to everybody else's. */
    for (size_t i = 0; i < heap->weak_edges.count; i++)
        if (heap->weak_edges.at[i].strength <= FINALIZER)
            search_block(search, heap->weak_edges.at[i].from);
    array_sort(&classes, by_name);
    for (size_t i = 0; i < classes.count; i++)
        if (!i || classes.at[i].node != classes.at[i - 1].node)
            search_begin_at(search, classes.at[i].node);
    for (uint32_t i = 0; i < heap->frames.count; i++)
        if (!heap->threads.at[heap->frames.at[i].thread].suspended &&
            is_lasting(finder->interpreter, heap->frames.at[i]))
            search_begin_later_at(search, heap->totals.object_count + i);
    return true;
}

static bool reach(const struct path_finder *finder, struct search *search, uint32_t node,
                  u32_array *trail)
{
    return search_reach(search, node)
               ? search_trail(search, node, trail, finder->error)
               : fail(finder->error, "the index is inconsistent; run again with --no-cache");
}

static bool trail_from_root(struct path_finder *finder, uint32_t node)
{
    return (finder->from_root.heap || path_finder_new_search(finder, &finder->from_root)) &&
           reach(finder, &finder->from_root, node, &finder->trail);
}

static bool append_scratch(struct path_finder *finder)
{
    return array_append(&finder->trail, finder->scratch.at + 1, finder->scratch.count - 1,
                        finder->error);
}

bool find_trail_to_node(struct path_finder *finder, uint32_t node)
{
    struct search *search = &finder->from_application;
    if (!finder->interpreter->language->find_owners)
        return trail_from_root(finder, node);
    if (!search->heap && !begin_in_application(finder))
        return false;
    if (strength_of(&finder->tree->strength, node) != STRONG || !search_reach(search, node))
        return trail_from_root(finder, node);
    if (!search_trail(search, node, &finder->scratch, finder->error) ||
        !trail_from_root(finder, finder->scratch.at[0]))
        return false;
    /* A class that is itself kept by what it seems to hold explains nothing. */
    for (size_t i = 0; i + 1 < finder->trail.count; i++)
        for (size_t j = 1; j < MIN(finder->scratch.count, MAX_STEPS); j++)
            if (finder->trail.at[i] == finder->scratch.at[finder->scratch.count - j])
                return trail_from_root(finder, node);
    return append_scratch(finder);
}

static bool is_scope(const struct path_finder *finder, uint32_t node)
{
    enum role role = role_of_node(finder->interpreter, node);
    return role == ROLE_CLASS || role == ROLE_LOADER || role == ROLE_STACK;
}

/* The root, a loader and the loader's list of classes dominate whatever two classes share. */
static bool ends_above_classes(const struct path_finder *finder)
{
    size_t last = finder->trail.count - 1;
    for (size_t back = 0; back < 2 && last; back++, last--) {
        enum role role = role_of_node(finder->interpreter, finder->trail.at[last]);
        if (role != ROLE_ARRAY && role != ROLE_COLLECTION)
            break;
    }
    return finder->trail.count == 1 ||
           role_of_node(finder->interpreter, finder->trail.at[last]) == ROLE_LOADER;
}

static bool refers_to(const struct path_finder *finder, uint32_t from, uint32_t to)
{
    struct edge_range edges = graph_edges(&finder->heap->graph, from);
    while (edges.begin < edges.end && *edges.begin != to)
        edges.begin++;
    return edges.begin < edges.end;
}

bool path_finder_expect_many(struct path_finder *finder)
{
    const struct tree *tree = finder->tree;
    SCOPED_ARRAY u64_array is_target = {0};
    if (!array_resize(&finder->dominator, tree->node.count, finder->error) ||
        !array_resize(&finder->is_direct, tree->node.count / 64 + 1, finder->error) ||
        !array_resize(&is_target, graph_node_count(&finder->heap->graph) / 64 + 1, finder->error))
        return false;
    for (uint32_t at = 0; at < tree->node.count; at++) {
        if (tree_end(tree, at) == at + 1)
            continue;
        struct edge_range edges = graph_edges(&finder->heap->graph, tree->node.at[at]);
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
            bit_set(is_target.at, *edge);
        FOR_EACH_CHILD (child, tree, at) {
            finder->dominator.at[child] = at;
            if (bit_get(is_target.at, tree->node.at[child]))
                bit_set(finder->is_direct.at, child);
        }
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
            bit_clear(is_target.at, *edge);
    }
    return true;
}

static bool extend(struct path_finder *finder, uint32_t position, uint32_t node, bool is_direct)
{
    const struct tree *tree = finder->tree;
    uint32_t from = tree->node.at[position];
    if (from == node)
        return true;
    /* The root's own reference to a plain object has no name, so a field is better. */
    if ((position || is_scope(finder, node)) && is_direct &&
        !edge_is_taken(&finder->interpreter->moved, from, node))
        return array_push(&finder->trail, finder->error, node);
    /* With scopes, the dominators say little: every closure leads to its module's variables. */
    if (ends_above_classes(finder) || finder->interpreter->scopes.count ||
        finder->interpreter->moved.taken.count)
        return is_scope(finder, node) ? trail_from_root(finder, node)
                                      : find_trail_to_node(finder, node);
    struct search *search = &finder->nearby;
    if (!search->heap && !path_finder_new_search(finder, search))
        return false;
    if (!search->queue.count || search->queue.at[0] != from) {
        search_clear(search);
        search_begin_at(search, from);
    }
    return reach(finder, search, node, &finder->scratch) && append_scratch(finder);
}

bool extend_trail(struct path_finder *finder, uint32_t position, uint32_t node)
{
    return extend(finder, position, node, refers_to(finder, finder->tree->node.at[position], node));
}

static bool list_dominators(const struct path_finder *finder, uint32_t position, u32_array *list)
{
    if (!finder->dominator.count)
        return tree_ancestors(finder->tree, position, list, finder->error);
    for (; position; position = finder->dominator.at[position])
        if (!array_push(list, finder->error, position))
            return false;
    if (!array_push(list, finder->error, 0))
        return false;
    reverse_nodes(list->at, list->count);
    return true;
}

bool find_trail_to_position(struct path_finder *finder, uint32_t position)
{
    SCOPED_ARRAY u32_array dominators = {0};
    finder->trail.count = 0;
    if (!list_dominators(finder, position, &dominators) ||
        !array_push(&finder->trail, finder->error, finder->heap->graph.root))
        return false;
    for (size_t i = 1; i < dominators.count; i++) {
        uint32_t node = finder->tree->node.at[dominators.at[i]];
        if (!(finder->dominator.count ? extend(finder, dominators.at[i - 1], node,
                                               bit_get(finder->is_direct.at, dominators.at[i]))
                                      : extend_trail(finder, dominators.at[i - 1], node)))
            return false;
    }
    return true;
}

bool find_path_to_node(struct path_finder *finder, uint32_t node, struct path *path)
{
    if (!find_trail_to_node(finder, node))
        return false;
    path_from_trail(finder->interpreter, &finder->trail, path);
    return true;
}
