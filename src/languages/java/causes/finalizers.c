/* Objects that only wait for finalize() are normal just after a collection. A backlog is a long
 * queue of them, which the finalizer thread has been handed and has not worked off. */
#include "analysis/dominators/locator.h"
#include "base/quantity.h"
#include "languages/java/causes/detectors.h"

#include <string.h>

#define FINALIZER_CLASS "java.lang.ref.Finalizer"
#define ANDROID_DAEMON "java.lang.Daemons$FinalizerDaemon"

/* A shorter queue is a backlog only if it holds as much as any suspect must. */
#define LONG_QUEUE 10000

static const struct cause BACKLOG = {
    "finalizer-backlog",
    "These objects are dead, but each stays until the one finalizer thread has run its finalize(), "
    "and that thread is behind.",
    "Close such objects explicitly, and replace finalize() with a Cleaner or make it quick.",
};

static const struct phrase QUEUE = {ANCHOR_ROOT, "the finalizer queue", NULL};

static void add_stuck_place(const struct heap *heap, struct text *evidence)
{
    for (uint32_t thread = 0; thread < heap->threads.count; thread++) {
        for (struct frame frame = {thread, 0};
             java_is_a(heap, heap->threads.at[thread].node, FINALIZER_CLASS "$FinalizerThread") &&
             frame.depth < heap->threads.at[thread].depth;
             frame.depth++) {
            const struct site *site = heap_frame_site(heap, &frame);
            if (site && strcmp(heap_name(heap, site->method), "finalize") == 0) {
                text_add(evidence, ", and the thread is in ");
                java_add_site(heap, &frame, evidence);
                return;
            }
        }
    }
}

/* Android's dumps have no stacks, but its daemon keeps the object that it is at. */
static void add_stuck_object(struct inspector *inspector, struct text *evidence)
{
    uint32_t object = inspect_reference(
        inspector, java_static(inspector, ANDROID_DAEMON, "INSTANCE"), "finalizingObject");
    if (object != NONE)
        text_printf(evidence, ", and the thread is in finalize() of a %s",
                    heap_class_name(inspector->heap, object));
}

/* Android's queue keeps no length. The collector makes each object that it queues a `zombie`. */
static int64_t queue_length(struct inspector *inspector)
{
    const struct heap *heap = inspector->heap;
    int64_t length = 0;
    inspect_integer(inspector, java_static(inspector, FINALIZER_CLASS, "queue"), "queueLength",
                    &length);
    uint32_t android = heap_type_named(heap, FINALIZER_CLASS "Reference");
    for (size_t i = 0; android != NONE && i < heap->weak_edges.count; i++) {
        const struct weak_edge *edge = &heap->weak_edges.at[i];
        length += heap_type_of(heap, edge->from) == android &&
                  inspect_reference(inspector, edge->from, "zombie") == edge->to;
    }
    return length;
}

/* The dead objects, and their Finalizers. */
static bool find_waiting(const struct namer *namer, u32_array *finalizers, u32_array *objects)
{
    const struct heap *heap = namer->heap;
    for (size_t i = 0; i < heap->weak_edges.count; i++) {
        const struct weak_edge *edge = &heap->weak_edges.at[i];
        if (edge->strength == FINALIZER &&
            strength_of(&namer->tree->strength, edge->to) == FINALIZER &&
            (!array_push(finalizers, namer->error, edge->from) ||
             !array_push(objects, namer->error, edge->to)))
            return false;
    }
    return true;
}

bool find_finalizer_backlog(struct namer *namer, struct suspects *suspects)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    int64_t queued = queue_length(inspector);
    if (queued <= 0 ||
        (queued < LONG_QUEUE && namer->tree->by_strength[FINALIZER].bytes < suspects->threshold))
        return true;
    SCOPED_ARRAY u32_array finalizers = {0};
    SCOPED_ARRAY u32_array objects = {0};
    if (!find_waiting(namer, &finalizers, &objects))
        return false;
    /* The rest were found by the collection that the dump itself began with. */
    if (!objects.count || (queued < LONG_QUEUE && (uint64_t)queued * 2 < objects.count))
        return true;

    uint32_t sample[COLLECTION_SAMPLE];
    for (size_t i = 0; i < COUNT_OF(sample); i++)
        sample[i] = objects.at[i * objects.count / COUNT_OF(sample)];
    uint32_t example = commonest_in_sample(namer->heap, sample, COUNT_OF(sample)).node;
    SCOPED(suspect_free)
    struct suspect suspect = {.cause = &BACKLOG,
                              .certain = true,
                              .counts_weak = true,
                              .holders_known = true,
                              .one_holder = true};
    for (size_t i = 0; i < objects.count; i++)
        suspect.count +=
            heap_type_of(namer->heap, objects.at[i]) == heap_type_of(namer->heap, example);

    u32_array *members = &suspect.accumulation.members;
    suspect.accumulation.kind = ACCUMULATES_NOTHING;
    if (!array_append(members, objects.at, objects.count, namer->error) ||
        !array_append(members, finalizers.at, finalizers.count, namer->error) ||
        !locate_all(namer->heap, namer->tree, namer->threads, members->at, members->count,
                    namer->error) ||
        !find_path_to_node(&namer->paths, example, &suspect.path))
        return false;
    keep_outermost(namer->tree, members);
    holder_add(&suspect.holder, &QUEUE, NONE);
    text_printf(&suspect.evidence, "The queue has %s", readable_count((uint64_t)queued).text);
    add_stuck_place(namer->heap, &suspect.evidence);
    add_stuck_object(inspector, &suspect.evidence);
    text_add(&suspect.evidence, ".");
    return suspects_disclaim(namer, suspects, members) && suspects_add(namer, suspects, &suspect);
}
