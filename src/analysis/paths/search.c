#include "analysis/paths/search.h"

#include "analysis/paths/stretches.h"
#include "base/radix_sort.h"
#include "base/u32_lists.h"

#include <assert.h>
#include <limits.h>

#define PREFETCH_DISTANCE ((size_t)8)
#define DEEPEST_STORE 3
#define MOST_NARROW 500000 /* steps */

/* Steps are taken in stretches after this many, when at least that many nodes wait. */
#define FIRST_STRETCH_AT 50000
#define SHORTEST_STRETCH 32

/* In a long search, scans of the queue may cost this many times its length. */
#define MOST_SCANS 64
#define SHORT_SCAN 10000

#define ITSELF NONE /* as the place that a node was reached from */

HOT_INLINE uint32_t current(const struct search *search)
{
    return (uint32_t)search->head - 1;
}

/* Says whose the coming places are. Parents mostly come in order, so runs are long. */
HOT_INLINE void note_parent(struct search *search, size_t place, uint32_t from)
{
    u64_array *runs = &search->runs;
    if (LIKELY((uint32_t)runs->at[runs->count - 1] == from >> CHAR_BIT))
        return;
    runs->count -= runs->at[runs->count - 1] >> 32 == place;
    assert(runs->count < runs->capacity);
    runs->at[runs->count++] = pair_key((uint32_t)place, from >> CHAR_BIT);
}

static uint32_t place_of_parent(const struct search *search, size_t place)
{
    size_t next_run =
        first_with_high_half(&search->runs, 0, search->runs.count, (uint32_t)place + 1);
    return (uint32_t)search->runs.at[next_run - 1] << CHAR_BIT | search->came_from.at[place];
}

uint32_t search_parent_at(const struct search *search, size_t place)
{
    return search->keeps_places ? search->queue.at[place_of_parent(search, place)]
                                : search_parent(search, search->queue.at[place]);
}

HOT_INLINE void visit(struct search *search, uint32_t from, uint32_t to)
{
    if (search_has_reached(search, to))
        return;
    uint32_t place = (uint32_t)search->queue.count++;
    from = from == ITSELF ? place : from;
    bit_set(search->is_reached.at, to);
    search->queue.at[place] = to;
    if (search->keeps_places) {
        note_parent(search, place, from);
        search->came_from.at[place] = (uint8_t)from;
    } else {
        search->parent.at[to] = search->queue.at[from] + 1;
    }
}

/* For where no strong edge of the graph leads. */
static void visit_however_held(struct search *search, uint32_t from, uint32_t to)
{
    search->has_weakly_held |= strength_of(&search->tree->strength, to) != STRONG;
    visit(search, from, to);
}

/* As `visit` for each target, up to any that is no object. Returns how many that is. */
HOT_INLINE size_t visit_all(struct search *search, const uint32_t *targets, const uint32_t *froms,
                            size_t from_stride, size_t count)
{
    uint32_t object_count = search->heap->totals.object_count;
    size_t i = 0;
    if (!search->keeps_places) {
        for (; i < count && targets[i] < object_count; i++) {
            if (i + 2 * PREFETCH_DISTANCE < count)
                __builtin_prefetch(&search->parent.at[targets[i + 2 * PREFETCH_DISTANCE]], 1);
            visit(search, froms[i * from_stride], targets[i]);
        }
        return i;
    }
    /* Whether a target is new cannot be predicted, so this takes no branch on it. */
    uint64_t *is_reached = search->is_reached.at;
    uint32_t *queue = search->queue.at;
    uint8_t *came_from = search->came_from.at;
    size_t place = search->queue.count;
    for (uint32_t run = NONE; i < count && targets[i] < object_count; i++) {
        uint32_t from = froms[i * from_stride];
        uint32_t target = queue[place] = targets[i];
        if (i + 4 * PREFETCH_DISTANCE < count)
            __builtin_prefetch(&is_reached[targets[i + 4 * PREFETCH_DISTANCE] / 64]);
        if (UNLIKELY(from >> CHAR_BIT != run))
            note_parent(search, place, from);
        run = from >> CHAR_BIT;
        came_from[place] = (uint8_t)from;
        place += !bit_get(is_reached, target);
        bit_set(is_reached, target);
    }
    search->queue.count = place;
    return i;
}

void search_clear(struct search *search)
{
    for (size_t place = 0; place < search->queue.count; place++) {
        bit_clear(search->is_reached.at, search->queue.at[place]);
        if (!search->keeps_places)
            search->parent.at[search->queue.at[place]] = 0;
    }
    search->queue.count = search->places_scanned = 0;
    for (size_t delay = 0; delay < DELAY_COUNT; delay++)
        search->put_off[delay].count = 0;
    search->head = search->cut_count = search->wide.count = 0;
    search->most_steps = UINT64_MAX;
    search->may_miss = search->has_weakly_held = false;
    if (search->keeps_places) {
        search->runs.count = 1;
        search->runs.at[0] = 0;
    }
    search->all_cut_count = 0;
}

void search_begin_at(struct search *search, uint32_t node)
{
    bit_clear(search->is_reached.at, node);
    visit_however_held(search, ITSELF, node);
}

void search_cut(struct search *search, uint32_t from, uint32_t to)
{
    assert(search->all_cut_count < MOST_CUTS);
    search->may_miss = true;
    search->all_cuts[search->all_cut_count++] = pair_key(from, to);
    search->cuts[search->cut_count++] = pair_key(from, to);
}

/* Each cut takes away one edge, so that another field with the same target still leads there. A
 * frame is one holder, however many slots have the object. */
static bool take_cut(struct search *search, uint32_t from, uint32_t to)
{
    for (size_t i = 0; i < search->cut_count; i++) {
        if (search->cuts[i] != pair_key(from, to))
            continue;
        if (heap_is_object(search->heap, from))
            search->cuts[i] = search->cuts[--search->cut_count];
        return true;
    }
    return false;
}

bool search_init(struct search *search, const struct heap *heap, const struct tree *tree,
                 struct error *error)
{
    uint32_t node_count = graph_node_count(&heap->graph);
    *search = (struct search){
        .heap = heap, .tree = tree, .groups.list = NONE, .goal = NONE, .threads = 1};
    if (!array_resize(&search->parent, node_count, error) ||
        !array_resize(&search->is_reached, node_count / 64 + 1, error) ||
        !array_reserve(&search->queue, (size_t)node_count + 1, error) ||
        !reserve_stretches(search, error))
        return false;
    array_use_sparsely(&search->stretches);
    for (size_t delay = DELAY_OWN_FRAME; delay < DELAY_COUNT; delay++)
        if (!array_reserve(&search->put_off[delay],
                           delay < DELAY_SOFT ? heap->frames.count + heap->roots.count
                                              : heap->weak_edges.count,
                           error))
            return false;
    search_clear(search);
    search_begin_at(search, heap->graph.root);
    return true;
}

bool search_only_for_trails(struct search *search, struct error *error)
{
    if (search->hiding_roles)
        return true; /* it needs the parents itself */
    array_use_sparsely(&search->parent);
    /* A run ends when its byte is used up, and before and after each edge that was put off. */
    size_t breaks = (search->queue.capacity >> CHAR_BIT) + search->wide.capacity + 2;
    for (size_t delay = 0; delay < DELAY_COUNT; delay++)
        breaks += search->put_off[delay].capacity;
    if (!array_reserve(&search->came_from, search->queue.capacity, error) ||
        !array_reserve(&search->runs, 2 * breaks, error))
        return false;
    array_use_sparsely(&search->runs);
    search->runs.count = 1;
    search->keeps_places = true;
    return true;
}

bool search_init_for_naming(struct search *search, const struct interpreter *interpreter,
                            const struct tree *tree, struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    if (!search_init(search, heap, tree, error))
        return false;
    search->prefers_fields = true;
    for (size_t i = 0; i < heap->frames.count; i++)
        if (!array_push(&search->frame_delays, error,
                        owner_of_frame(interpreter, &heap->frames.at[i]) == OWNER_RUNTIME
                            ? DELAY_RUNTIME_FRAME
                            : DELAY_OWN_FRAME))
            return false;
    if (!find_root_groups(interpreter, &search->groups, error))
        return false;
    search->hiding_roles = interpreter->language->has_module_scopes ? interpreter->roles.at : NULL;
    search->moved = interpreter->moved.ends.count ? &interpreter->moved : NULL;
    size_t most = heap->frames.count + heap->roots.count + search->groups.kinds.count +
                  interpreter->moved.taken.count;
    return array_reserve(&search->put_off[DELAY_OWN_FRAME], most, error) &&
           array_reserve(&search->put_off[DELAY_RUNTIME_FRAME], most, error);
}

bool search_narrow_first(struct search *search, const struct interpreter *interpreter,
                         struct error *error)
{
    search->roles = interpreter->roles.at;
    return array_reserve(&search->wide, search->heap->graph.targets.count / WIDE + 1, error);
}

void search_free(struct search *search)
{
    array_free(&search->wide);
    array_free(&search->frame_delays);
    array_free(&search->groups.kinds);
    array_free(&search->is_reached);
    array_free(&search->stretches);
    array_free(&search->came_from);
    array_free(&search->runs);
    array_free(&search->parent);
    array_free(&search->queue);
    for (size_t delay = 0; delay < DELAY_COUNT; delay++)
        array_free(&search->put_off[delay]);
}

void search_block(struct search *search, uint32_t node)
{
    bit_set(search->is_reached.at, node);
    search->parent.at[node] = node + 1;
}

static void put_off(struct search *search, unsigned delay, uint32_t from, uint32_t to)
{
    u64_array *waiting = &search->put_off[delay];
    waiting->at[waiting->count++] = pair_key(from, to);
}

void search_begin_later_at(struct search *search, uint32_t frame)
{
    put_off(search, DELAY_OWN_FRAME, ITSELF, frame);
}

/* A loader's list of classes is the way to their statics, however long it is. */
static bool is_put_off_as_wide(const struct search *search, uint32_t node, struct edge_range edges)
{
    const struct heap *heap = search->heap;
    return search->head < MOST_NARROW && strength_of(&search->tree->strength, node) == STRONG &&
           search->roles[heap_type_of(heap, node)] != ROLE_STACK &&
           search->roles[heap_type_of(heap, node)] != ROLE_CLASS &&
           search->roles[heap_type_of(heap, edges.begin[WIDE / 2])] != ROLE_CLASS &&
           !heap_weak_edges(heap, node).begin && !heap_frame(heap, edges.begin[0]) &&
           !heap_frame(heap, edges.end[-1]);
}

static void follow_wide(struct search *search)
{
    for (size_t i = 0; i < search->wide.count; i++) {
        struct edge_range edges =
            graph_edges(&search->heap->graph, search->queue.at[search->wide.at[i]]);
        edges.begin += visit_all(search, edges.begin, &search->wide.at[i], 0,
                                 (size_t)(edges.end - edges.begin));
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
            visit(search, search->wide.at[i], *edge);
    }
    search->wide.count = 0;
}

static bool take_put_off(struct search *search)
{
    follow_wide(search);
    for (size_t delay = 0; delay < DELAY_COUNT && search->head == search->queue.count; delay++) {
        u64_array *waiting = &search->put_off[delay];
        for (size_t i = 0; i < waiting->count; i++)
            visit_however_held(search, (uint32_t)(waiting->at[i] >> 32), (uint32_t)waiting->at[i]);
        waiting->count = 0;
    }
    return search->head < search->queue.count;
}

static void follow_weak_edges(struct search *search, uint32_t node, struct weak_range edges)
{
    const struct strengths *strength = &search->tree->strength;
    for (const struct weak_edge *edge = edges.begin; edge != edges.end; edge++) {
        enum strength path = MIN(edge->strength, strength_of(strength, node));
        if (strength_of(strength, edge->to) == STRONG)
            continue;
        if (edge->to == search->goal && path == strength_of(strength, edge->to))
            visit_however_held(search, current(search), edge->to);
        else
            put_off(search, DELAY_SOFT + (SOFT - path), current(search), edge->to);
    }
}

/* Nothing names a native reference, or what a binding's runtime holds for itself, so a field that
 * also leads there is the better answer. */
static void follow_roots(struct search *search)
{
    const struct heap *heap = search->heap;
    for (size_t i = heap_first_root(heap, heap->graph.root); i < heap->roots.count; i++) {
        enum root_category category = heap->roots.at[i].category;
        if (category == ROOT_NATIVE_REFERENCE || category == ROOT_NATIVE_LOCAL ||
            category == ROOT_STACK_LOCAL ||
            (category == ROOT_VM_INTERNAL && heap->reader->internal_roots_are_guessed))
            put_off(search, DELAY_OWN_FRAME, current(search), heap->roots.at[i].node);
        else
            visit(search, current(search), heap->roots.at[i].node);
    }
}

static void follow_groups(struct search *search, struct edge_range edges)
{
    for (size_t i = 0; edges.begin + i < edges.end; i++) {
        enum root_group kind = search->groups.kinds.at[i];
        if (kind == GROUP_LASTING)
            visit(search, current(search), edges.begin[i]);
        else
            put_off(search, kind == GROUP_LOCALS ? DELAY_OWN_FRAME : DELAY_RUNTIME_FRAME,
                    search->groups.list, edges.begin[i]);
    }
}

/* A search from the root with nothing cut must reach everything, so for that one, an edge that was
 * taken is a last resort. */
static void follow_moved(struct search *search, uint32_t node, struct edge_range edges)
{
    const u64_array *taken = &search->moved->taken;
    const u64_array *given = &search->moved->given;
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
        if (!edge_is_taken(search->moved, node, *edge) && !take_cut(search, node, *edge))
            visit(search, current(search), *edge);
    for (size_t i = first_with_high_half(taken, 0, taken->count, node);
         search->queue.at[0] == search->heap->graph.root && !search->may_miss && i < taken->count &&
         taken->at[i] >> 32 == node;
         i++)
        put_off(search, DELAY_RUNTIME_FRAME, current(search), (uint32_t)taken->at[i]);
    for (size_t i = first_with_high_half(given, 0, given->count, node);
         i < given->count && given->at[i] >> 32 == node; i++)
        visit_however_held(search, current(search), (uint32_t)given->at[i]);
}

/* A property is an edge from its object, and another from the hidden table or cell that it is
 * stored in. Cutting the first cuts both. */
static void follow_hidden(struct search *search, uint32_t node, struct edge_range edges)
{
    uint32_t owner = node;
    for (int depth = 0; depth < DEEPEST_STORE &&
                        search->hiding_roles[heap_type_of(search->heap, owner)] == ROLE_HIDDEN;
         depth++)
        owner = search_parent(search, owner);
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
        bool is_cut = take_cut(search, node, *edge);
        for (size_t i = 0; i < search->all_cut_count; i++)
            is_cut |= search->all_cuts[i] == pair_key(owner, *edge);
        if (!is_cut)
            visit(search, current(search), *edge);
    }
}

static uint32_t follow_next(struct search *search)
{
    const struct heap *heap = search->heap;
    const struct graph *graph = &heap->graph;
    uint32_t node = search->queue.at[search->head++];
    if (UNLIKELY(search->head == MOST_NARROW))
        follow_wide(search);
    const struct strengths *strength = &search->tree->strength;
    bool weakly_held = search->has_weakly_held && strength_of(strength, node) != STRONG;
    struct edge_range edges = graph_edges(graph, node);
    bool has_cuts = false;
    for (size_t i = 0; i < search->cut_count; i++)
        has_cuts |= search->cuts[i] >> 32 == node;
    if (UNLIKELY(node == graph->root) && search->prefers_fields && !has_cuts) {
        follow_roots(search);
        /* What is left are the frames of threads that have no object, which come first. */
        while (edges.begin < edges.end && heap_is_object(heap, edges.end[-1]))
            edges.end--;
    } else if (UNLIKELY(node == search->groups.list)) {
        follow_groups(search, edges);
        edges.end = edges.begin;
    } else if (UNLIKELY(search->moved) && bitset_has(&search->moved->ends, node)) {
        follow_moved(search, node, edges);
        edges.end = edges.begin;
    } else if (UNLIKELY(search->hiding_roles) && search->all_cut_count &&
               search->hiding_roles[heap_type_of(heap, node)] == ROLE_HIDDEN) {
        follow_hidden(search, node, edges);
        edges.end = edges.begin;
    } else if (UNLIKELY(edges.end - edges.begin >= WIDE) && search->roles && !has_cuts &&
               is_put_off_as_wide(search, node, edges)) {
        search->wide.at[search->wide.count++] = current(search);
        edges.end = edges.begin;
    } else if (!weakly_held && !has_cuts) {
        edges.begin += visit_all(search, edges.begin, &(uint32_t){current(search)}, 0,
                                 (size_t)(edges.end - edges.begin));
    }
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
        if ((UNLIKELY(weakly_held) && strength_of(strength, *edge) == STRONG) ||
            (UNLIKELY(has_cuts) && take_cut(search, node, *edge)))
            continue;
        if (UNLIKELY(search->prefers_fields && heap_frame(heap, *edge)) && *edge != search->goal)
            put_off(search, search->frame_delays.at[*edge - heap->totals.object_count],
                    current(search), *edge);
        else
            visit(search, current(search), *edge);
    }
    follow_weak_edges(search, node, heap_weak_edges(heap, node));
    return node;
}

uint32_t search_step(struct search *search)
{
    if (search->head >= search->most_steps ||
        (search->head == search->queue.count && !take_put_off(search)))
        return NONE;
    const uint32_t *next = search->queue.at + search->head;
    if (search->head + 2 * PREFETCH_DISTANCE < search->queue.count) {
        graph_prefetch(&search->heap->graph, next[2 * PREFETCH_DISTANCE]);
        graph_prefetch_edges(&search->heap->graph, next[PREFETCH_DISTANCE]);
    }
    return follow_next(search);
}

/* Has the effect of a step for each of the stretch's nodes. */
static void take_stretch(struct search *search, const struct stretch *stretch)
{
    for (size_t at = 0; at < stretch->count; at++) {
        at +=
            visit_all(search, stretch->targets + at, stretch->places + at, 1, stretch->count - at);
        if (at < stretch->count) {
            search->head = stretch->places[at];
            follow_next(search);
            while (at + 1 < stretch->count && stretch->places[at + 1] == stretch->places[at])
                at++;
        }
    }
}

bool search_advance(struct search *search)
{
    /* It then goes at most an eighth further than it had to. */
    uint64_t end = MIN(MIN(search->queue.count, search->most_steps), search->head / 8 * 9);
    end = search->head < MOST_NARROW ? MIN(end, MOST_NARROW - 1) : end;
    if (end < search->head + SHORTEST_STRETCH || search->head < FIRST_STRETCH_AT)
        return search_step(search) != NONE;
    size_t stop = end;
    for (size_t i = 0, count = survey_stretches(search, &stop); i < count; i++)
        take_stretch(search, &search->stretches.at[i]);
    search->head = stop;
    return true;
}

void search_to_end(struct search *search)
{
    while (search_advance(search)) {
    }
}

bool search_reach(struct search *search, uint32_t node)
{
    search->goal = node;
    while (!search_has_reached(search, node) && search_advance(search)) {
    }
    search->goal = NONE;
    return search_has_reached(search, node);
}

/* So many trails have been asked for that finding their places no longer pays. */
static void keep_parents(struct search *search)
{
    const uint32_t *queue = search->queue.at;
    array_use_densely(&search->parent);
    for (size_t place = 0; place < search->queue.count; place++)
        search->parent.at[queue[place]] = search_parent_at(search, place) + 1;
    array_free(&search->came_from);
    array_free(&search->runs);
    search->keeps_places = false;
}

bool search_trail(struct search *search, uint32_t node, u32_array *trail, struct error *error)
{
    if (search->keeps_places && search->places_scanned / MOST_SCANS > search->queue.count)
        keep_parents(search);
    size_t place = search->keeps_places ? find_u32(&search->queue, node) : NONE;
    search->places_scanned += place > SHORT_SCAN ? MIN(place, search->queue.count) : 0;
    trail->count = 0;
    for (uint32_t next = node; !trail->count || next != node;) {
        if (!array_push(trail, error, node = next))
            return false;
        next = place == NONE ? search_parent(search, node)
                             : search->queue.at[place = place_of_parent(search, place)];
    }
    reverse_nodes(trail->at, trail->count);
    return true;
}
