/* The paths to one object, read off the reverse index. */
#include "analysis/paths/paths.h"

struct finder {
    const struct heap *heap;
    const struct tree *tree;
    const struct referrers *referrers;
    uint32_t goal;
    enum strength strength;
    bitset known; /* the nodes of which `clear` is settled */
    bitset clear; /* those whose shortest path avoids the goal */
    u32_array trail;
    struct error *error;
};

static void finder_free(struct finder *finder)
{
    array_free(&finder->known);
    array_free(&finder->clear);
    array_free(&finder->trail);
}

static bool is_under_goal(const struct finder *finder, uint32_t node)
{
    uint32_t goal = referrers_position(finder->referrers, finder->goal);
    uint32_t position = referrers_position(finder->referrers, node);
    return position >= goal && position < tree_end(finder->tree, goal);
}

/* The next referrer of `to` that could lie on a path to the goal; NONE if there is none. */
static uint32_t next_step_back(const struct finder *finder, struct referrer_walk *walk, uint32_t to)
{
    for (uint32_t from = 0; (from = referrers_next(walk)) != NONE;) {
        if (strength_of(&finder->tree->strength, from) < finder->strength ||
            is_under_goal(finder, from))
            continue;
        if (!walk->weak)
            return from;
        struct weak_range weak = heap_weak_edges(finder->heap, from);
        for (const struct weak_edge *edge = weak.begin; edge != weak.end; edge++)
            if (edge->to == to && edge->strength >= finder->strength)
                return from;
    }
    return NONE;
}

/* Whether the shortest path to the node avoids the goal. No stretch is walked more than twice. */
static bool is_clear(struct finder *finder, uint32_t node)
{
    uint32_t top = node;
    while (!bitset_has(&finder->known, top))
        top = referrers_parent(finder->referrers, top);
    bool clear = bitset_has(&finder->clear, top);
    for (; node != top; node = referrers_parent(finder->referrers, node)) {
        bitset_add(&finder->known, node);
        if (clear)
            bitset_add(&finder->clear, node);
    }
    return clear;
}

struct detour {
    u32_array queue;
    struct map next; /* from each node reached, toward the goal */
};

static void detour_free(struct detour *detour)
{
    array_free(&detour->queue);
    map_free(&detour->next);
}

/* Searches back from a referrer to the nearest node whose own path avoids the goal, and leaves the
 * way from the goal back to that node in the trail. The trail is empty if there is none. */
static bool find_detour(struct finder *finder, uint32_t referrer)
{
    SCOPED(detour_free) struct detour detour = {0};
    struct error *error = finder->error;
    uint32_t found = is_clear(finder, referrer) ? referrer : NONE;
    if (!array_push(&detour.queue, error, referrer) ||
        !map_put(&detour.next, referrer, finder->goal, error))
        return false;
    for (size_t head = 0; found == NONE && head < detour.queue.count; head++) {
        uint32_t to = detour.queue.at[head];
        struct referrer_walk walk = referrers_of(finder->referrers, to);
        for (uint32_t from = 0;
             found == NONE && (from = next_step_back(finder, &walk, to)) != NONE;) {
            if (map_get(&detour.next, from) != NONE)
                continue;
            if (!map_put(&detour.next, from, to, error) || !array_push(&detour.queue, error, from))
                return false;
            found = is_clear(finder, from) ? from : NONE;
        }
    }
    finder->trail.count = 0;
    for (uint32_t node = found; node != NONE; node = map_get(&detour.next, node))
        if (!array_push(&finder->trail, error, node))
            return false;
    reverse_nodes(finder->trail.at, finder->trail.count);
    return true;
}

/* Continues the trail back to the root, and makes a path of it. */
static bool add_path(struct finder *finder, struct interpreter *interpreter, path_list *paths)
{
    u32_array *trail = &finder->trail;
    for (uint32_t node = trail->at[trail->count - 1]; node != finder->heap->graph.root;)
        if (!array_push(trail, finder->error, node = referrers_parent(finder->referrers, node)))
            return false;
    reverse_nodes(trail->at, trail->count);
    if (!array_resize(paths, paths->count + 1, finder->error))
        return false;
    path_from_trail(interpreter, trail, &paths->at[paths->count - 1]);
    return true;
}

static uint64_t length_of(const struct path *path)
{
    uint64_t length = path->length;
    for (size_t i = 0; i < path->length; i++)
        length += path->steps[i].folded;
    return length;
}

static int shortest_first(const void *left, const void *right)
{
    const struct path *a = left;
    const struct path *b = right;
    return length_of(a) != length_of(b)
               ? COMPARE(length_of(a), length_of(b))
               : COMPARE(a->steps[a->length - 1].from, b->steps[b->length - 1].from);
}

bool find_paths_to(struct interpreter *interpreter, const struct tree *tree,
                   const struct referrers *referrers, uint32_t node, size_t most, path_list *paths,
                   bool *more, struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    SCOPED(finder_free)
    struct finder finder = {
        heap, tree, referrers, node, strength_of(&tree->strength, node), .error = error};
    if (!bitset_init(&finder.known, graph_node_count(&heap->graph), error) ||
        !bitset_init(&finder.clear, graph_node_count(&heap->graph), error))
        return false;
    bitset_add(&finder.known, node);
    bitset_add(&finder.known, heap->graph.root);
    bitset_add(&finder.clear, heap->graph.root);

    *more = false;
    struct referrer_walk walk = referrers_of(referrers, node);
    for (uint32_t from = 0; !*more && (from = next_step_back(&finder, &walk, node)) != NONE;) {
        *more = paths->count == most;
        if (!*more && (!find_detour(&finder, from) ||
                       (finder.trail.count && !add_path(&finder, interpreter, paths))))
            return false;
    }
    array_sort(paths, shortest_first);
    return true;
}
