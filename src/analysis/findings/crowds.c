#include "analysis/findings/crowds.h"

#include "analysis/dominators/locator.h"
#include "analysis/paths/edge_scan.h"

#include <string.h>

/* A server's one pool may well have several hundred threads. As many pools is another matter. */
#define CROWD 1000
#define MANY_POOLS 200

/* Naming what a crowd waits on costs a pass over all edges for each wrapper. */
#define MOST_CROWDS 5
#define MOST_WRAPPINGS 3

void crowds_free(crowd_list *crowds)
{
    for (size_t i = 0; i < crowds->count; i++) {
        array_free(&crowds->at[i].threads);
        array_free(&crowds->at[i].positions);
    }
    array_free(crowds);
}

struct frame telling_frame(const struct interpreter *interpreter, uint32_t thread,
                           uint32_t fallback)
{
    const struct heap *heap = interpreter->inspector.heap;
    struct frame best = {thread, fallback};
    enum owner best_owner = OWNER_RUNTIME;
    for (uint32_t depth = 0;
         depth < heap->threads.at[thread].depth && best_owner != OWNER_APPLICATION; depth++) {
        const struct site *site = heap_frame_site(heap, &(struct frame){thread, depth});
        /* Generated code has neither a file nor a line. */
        if (site && (site->line > 0 || site->file) &&
            owner_of_site(interpreter, site) > best_owner) {
            best_owner = owner_of_site(interpreter, site);
            best.depth = depth;
        }
    }
    return best;
}

/* A stack that is all the runtime's is told by all of its frames, and shown by its innermost. */
static uint64_t place_key(const struct interpreter *interpreter, struct frame place)
{
    const struct heap *heap = interpreter->inspector.heap;
    const struct thread *thread = &heap->threads.at[place.thread];
    bool is_runtimes = owner_of_frame(interpreter, &place) == OWNER_RUNTIME;
    uint64_t key = interpreter->language->describe_thread(heap, place.thread).is_virtual;
    for (struct frame at = place; at.depth < (is_runtimes ? thread->depth : place.depth + 1);
         at.depth++) {
        const struct site *site = heap_frame_site(heap, &at);
        if (site)
            key = hash_number(hash_number(key + pair_key(site->class_name, site->method)) +
                              (uint32_t)site->line);
    }
    return key;
}

static int largest_first(const void *left, const void *right)
{
    const struct crowd *a = left;
    const struct crowd *b = right;
    return a->threads.count != b->threads.count ? COMPARE(b->threads.count, a->threads.count)
                                                : COMPARE(a->place.thread, b->place.thread);
}

static bool group_by_place(const struct interpreter *interpreter, crowd_list *places,
                           struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    SCOPED(map_free) struct map by_key = {0};
    for (uint32_t thread = 0; thread < heap->threads.count; thread++) {
        struct frame place = telling_frame(interpreter, thread, 0);
        uint64_t key = place_key(interpreter, place);
        uint32_t index = map_get(&by_key, key);
        if (index == NONE) {
            index = (uint32_t)places->count;
            if (!map_put(&by_key, key, index, error) ||
                !array_push(places, error, (struct crowd){.place = place}))
                return false;
        }
        if (!array_push(&places->at[index].threads, error, thread))
            return false;
    }
    array_sort(places, largest_first);
    return true;
}

/* Counts one more thread for the node. */
static bool tally(struct map *counts, uint32_t node, struct crowd_objects *objects,
                  struct error *error)
{
    if (node == NONE)
        return true;
    uint32_t before = map_get(counts, node);
    uint32_t count = before == NONE ? 1 : before + 1;
    objects->count += before == NONE;
    if (objects->example == NONE || count > map_get(counts, objects->example))
        objects->example = node;
    return map_put(counts, node, count, error);
}

/* Leaves out the threads that do not wait. */
static bool read_waits(struct interpreter *interpreter, struct crowd *crowd, struct error *error)
{
    SCOPED(map_free) struct map blockers = {0};
    SCOPED(map_free) struct map pools = {0};
    size_t waiting = 0;
    size_t idle = 0;
    crowd->blockers.example = crowd->pools.example = NONE;
    for (size_t i = 0; i < crowd->threads.count; i++) {
        uint32_t thread = crowd->threads.at[i];
        struct thread_wait wait = interpreter->language->findings->read_wait(interpreter, thread);
        if (!wait.is_waiting)
            continue;
        crowd->threads.at[waiting++] = thread;
        idle += wait.is_idle;
        crowd->open_pools += wait.pool_is_open && map_get(&pools, wait.pool) == NONE;
        if (!tally(&blockers, wait.is_idle ? NONE : wait.blocker, &crowd->blockers, error) ||
            !tally(&pools, wait.pool, &crowd->pools, error))
            return false;
    }
    crowd->threads.count = waiting;
    crowd->is_idle = idle >= waiting - waiting / 8;
    return true;
}

/* Of the fields that refer to a node, the application's is the best, and then a static one. */
static unsigned merit_of(struct interpreter *interpreter, uint32_t from, uint32_t to,
                         struct field *via)
{
    const struct heap *heap = interpreter->inspector.heap;
    uint32_t class = heap_type_of_class_object(heap, from);
    if (!heap_is_object(heap, from) ||
        owner_of_type(interpreter, class == NONE ? heap_type_of(heap, from) : class) ==
            OWNER_RUNTIME ||
        !inspect_edge(&interpreter->inspector, from, to, via) ||
        (via->kind != FIELD_INSTANCE && via->kind != FIELD_STATIC) || via->name == UNNAMED_FIELD ||
        strchr(via->name, '$'))
        return 0;
    return 2U * owner_of_type(interpreter, via->declared_in) +
           (via->kind == FIELD_STATIC && owner_of_type(interpreter, via->declared_in));
}

/* Goes outwards through the runtime's wrappers, as from a condition to its queue, to a field. */
static bool name_objects(struct interpreter *interpreter, const struct tree *tree, unsigned threads,
                         struct crowd_objects *objects, struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    uint32_t node = objects->example;
    for (unsigned level = 0; node != NONE && level <= MOST_WRAPPINGS; level++) {
        SCOPED_ARRAY bitset wanted = {0};
        SCOPED_ARRAY u64_array edges = {0};
        if (!bitset_init(&wanted, graph_node_count(&heap->graph), error))
            return false;
        bitset_add(&wanted, node);
        if (!scan_for_referrers(heap, tree, &wanted, threads, &edges, error))
            return false;
        unsigned best = 0;
        uint32_t wrapper = NONE;
        for (size_t i = 0; i < edges.count; i++) {
            uint32_t from = (uint32_t)edges.at[i];
            struct field via;
            unsigned merit = merit_of(interpreter, from, node, &via);
            if (merit > best) {
                best = merit;
                objects->via = via;
            }
            if (wrapper == NONE &&
                interpreter->language->findings->is_wrapper(heap_class_name(heap, from)))
                wrapper = from;
        }
        /* With no field, the innermost whole object says more than any of its parts. */
        if (best ||
            !interpreter->language->findings->is_wrapper(heap_class_name(heap, objects->example)))
            objects->example = node;
        node = best ? NONE : wrapper;
    }
    return true;
}

static bool measure(const struct heap *heap, const struct tree *tree, unsigned threads,
                    struct crowd *crowd, struct error *error)
{
    for (size_t i = 0; i < crowd->threads.count; i++)
        if (!array_push(&crowd->positions, error, heap->threads.at[crowd->threads.at[i]].node))
            return false;
    if (!locate_all(heap, tree, threads, crowd->positions.at, crowd->positions.count, error))
        return false;
    keep_outermost(tree, &crowd->positions);
    crowd->retained = tree_retained_by_all(tree, &crowd->positions);
    return true;
}

bool find_crowds(struct interpreter *interpreter, const struct tree *tree, unsigned threads,
                 crowd_list *crowds, struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    SCOPED(crowds_free) crowd_list places = {0};
    if (!interpreter->language->findings || heap->threads.count < MANY_POOLS)
        return true;
    if (!group_by_place(interpreter, &places, error))
        return false;
    for (struct crowd *crowd = places.at;
         crowd < array_end(&places) && crowd->threads.count >= MANY_POOLS &&
         crowds->count < MOST_CROWDS;
         crowd++) {
        if (!read_waits(interpreter, crowd, error))
            return false;
        if (crowd->threads.count < CROWD && crowd->pools.count < MANY_POOLS)
            continue;
        crowd->place = telling_frame(interpreter, crowd->threads.at[0], 0);
        crowd->is_virtual =
            interpreter->language->describe_thread(heap, crowd->place.thread).is_virtual;
        if (!name_objects(interpreter, tree, threads, &crowd->blockers, error) ||
            !name_objects(interpreter, tree, threads, &crowd->pools, error) ||
            !measure(heap, tree, threads, crowd, error) || !array_push(crowds, error, *crowd))
            return false;
        *crowd = (struct crowd){0};
    }
    return true;
}
