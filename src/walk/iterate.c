/* Reporting every object, by the best means that the heap has. */
#include "walk/follow.h"
#include "walk/sink.h"

struct listing {
    hf_sink sink;
    struct walker *walker;
};

static bool take_object(hf_sink *sink, hf_id id)
{
    struct walker *walker = ((struct listing *)sink)->walker;
    uint64_t key = 0;
    if (heap_key_of(walker->heap, id, &key))
        walker_report_contents(walker, key, id);
    return !walker->ended;
}

static void iterate_listed(struct walker *walker)
{
    static const struct receivers RECEIVERS = {.object = take_object};
    struct listing listing = {{&RECEIVERS, false}, walker};
    walker_check(walker, walker->heap->binding.objects(walker->heap->context, &listing.sink));
}

static void iterate_numbered(struct walker *walker)
{
    for (uint64_t key = 0; key < walker->heap->binding.object_count && !walker->ended; key++) {
        hf_id id = walker_id_of(walker, key);
        if (id)
            walker_report_contents(walker, key, id);
    }
}

hf_status hf_iterate(hf_heap *heap, const struct hf_walk *walk)
{
    struct walker walker;
    hf_status status = walker_begin(&walker, heap, walk);
    if (status != HF_OK)
        return status;
    walker.walk.on_reference = NULL;
    if (heap->binding.objects)
        iterate_listed(&walker);
    else if (heap_is_numbered(heap))
        iterate_numbered(&walker);
    else
        walker_follow(&walker, 0);
    return walker_end(&walker);
}
