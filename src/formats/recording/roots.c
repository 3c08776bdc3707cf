/* Roots and stacks. A stack among an object's references is a suspended coroutine's: it gets frames
 * like a thread's, which hang from the object. */
#include "formats/recording/reading.h"
#include "heap/rooting.h"

bool hfr_list_thread(struct hfr_reading *reading, uint32_t owner, struct thread_record record)
{
    /* An object has one stack at most. */
    if (owner != NONE && reading->current_thread != NONE)
        return true;
    reading->current_thread = (uint32_t)reading->threads.count;
    return array_push(
        &reading->threads, reading->error,
        (struct listed_thread){record, owner, .first_site = (uint32_t)reading->heap->stacks.count});
}

bool hfr_list_frame(struct hfr_reading *reading, uint32_t owner, struct site site)
{
    uint32_t index = 0;
    if (reading->heap->stacks.count == MAX_NODES)
        return fail(reading->error, "the heap has more than %u frames, which is the limit",
                    MAX_NODES);
    if ((reading->current_thread == NONE &&
         !hfr_list_thread(reading, owner, (struct thread_record){0})) ||
        !builder_find_site(&reading->builder, site, &index, reading->error))
        return false;
    reading->threads.at[reading->current_thread].depth++;
    return array_push(&reading->heap->stacks, reading->error, index);
}

/* A weak root keeps nothing alive, and so is none. */
bool hfr_list_edge(struct hfr_reading *reading, uint32_t owner, struct edge_record edge)
{
    uint32_t thread = is_local(&edge) ? reading->current_thread : NONE;
    uint32_t depth = thread == NONE ? NONE : reading->threads.at[thread].depth - 1;
    return edge.strength != STRONG || (owner != NONE && depth == NONE) ||
           array_push(&reading->roots, reading->error, (struct listed_root){edge, thread, depth});
}

static enum root_category category_of(uint32_t kind)
{
    switch (kind) {
    case HF_ROOT_JNI_GLOBAL:
        return ROOT_NATIVE_REFERENCE;
    case HF_ROOT_SYSTEM_CLASS:
        return ROOT_CLASS;
    case HF_ROOT_MONITOR:
        return ROOT_MONITOR;
    case HF_ROOT_STACK_LOCAL:
        return ROOT_STACK_LOCAL;
    case HF_ROOT_JNI_LOCAL:
        return ROOT_NATIVE_LOCAL;
    case HF_ROOT_THREAD:
        return ROOT_THREAD;
    case HF_ROOT_OTHER:
        return ROOT_VM_INTERNAL;
    case HF_ROOT_GLOBAL:
        return ROOT_GLOBAL;
    default:
        return ROOT_OTHER;
    }
}

/* The first stack to claim an object has it; the frames of another hang from the root. A running
 * thread's object is a root, whether or not the binding said so. */
static bool add_threads(struct hfr_reading *reading)
{
    struct heap *heap = reading->heap;
    struct error *error = reading->error;
    SCOPED(map_free) struct map claimed = {0};
    SCOPED(map_free) struct map rooted = {0};
    for (size_t i = 0; i < reading->roots.count; i++)
        if (reading->roots.at[i].edge.slot.kind == HF_ROOT_THREAD &&
            !map_put(&rooted, reading->roots.at[i].edge.target, 0, error))
            return false;
    for (uint32_t i = 0; i < reading->threads.count; i++) {
        const struct listed_thread *listed = &reading->threads.at[i];
        struct thread thread = {.node = listed->owner,
                                .serial = i + 1,
                                .first_site = listed->first_site,
                                .depth = listed->depth,
                                .name = listed->record.name,
                                .suspended = listed->owner != NONE,
                                .id_plus_one = listed->record.id_plus_one};
        if (!thread.suspended && listed->record.object)
            thread.node = id_map_get(&reading->state->ids, listed->record.object);
        if (map_get(&claimed, thread.node) != NONE)
            thread.node = NONE;
        bool needs_root = !thread.suspended && thread.node != NONE &&
                          map_get(&rooted, listed->record.object) == NONE;
        if (!map_put(&claimed, thread.node, i, error) ||
            !array_push(&heap->threads, error, thread) ||
            (needs_root && !heap_add_root(heap, thread.node, ROOT_THREAD, NULL, error)))
            return false;
    }
    heap_sort_threads(heap);
    for (uint32_t i = 0; i < heap->threads.count; i++)
        reading->threads.at[heap->threads.at[i].serial - 1].index = i;
    return true;
}

static int by_frame(const void *left, const void *right)
{
    const struct listed_root *a = left;
    const struct listed_root *b = right;
    return COMPARE(pair_key(a->thread, a->depth), pair_key(b->thread, b->depth));
}

bool hfr_settle_roots(struct hfr_reading *reading)
{
    struct heap *heap = reading->heap;
    if (!add_threads(reading))
        return false;
    for (size_t i = 0; i < reading->roots.count; i++) {
        uint32_t *thread = &reading->roots.at[i].thread;
        *thread = *thread == NONE ? NONE : reading->threads.at[*thread].index;
    }
    array_sort(&reading->roots, by_frame);
    for (size_t i = 0; i < reading->roots.count; i++) {
        const struct listed_root *listed = &reading->roots.at[i];
        struct root root = {.holder = NONE,
                            .node = id_map_get(&reading->state->ids, listed->edge.target),
                            .category = category_of(listed->edge.slot.kind),
                            .name = listed->edge.slot.name,
                            .slot_plus_one = listed->edge.slot.index + 1};
        heap->totals.dangling_references += root.node == NONE;
        struct frame frame = {listed->thread, listed->depth};
        if (root.node != NONE &&
            (frame.thread == NONE ? !array_push(&heap->roots, reading->error, root)
                                  : !heap_add_local(heap, frame, root, reading->error)))
            return false;
    }
    heap_number_root(heap);
    return true;
}
