#include "walk/bound_heap.h"

#include "walk/private.h"
#include "walk/sized.h"

#include <stdlib.h>

hf_status hf_heap_create(const struct hf_binding *binding, void *context, hf_heap **heap)
{
    if (!heap)
        return HF_BAD_ARGUMENT;
    *heap = NULL;
    struct hf_binding ours = {.size = sizeof ours};
    hf_status status = sized_read_options(&ours, binding);
    if (status != HF_OK)
        return status;
    if (!ours.roots || !ours.references || !ours.describe || !ours.number_of != !ours.id_of ||
        ours.object_count > (ours.number_of ? PTRDIFF_MAX / sizeof(hf_tag) : 0))
        return HF_BAD_ARGUMENT;
    *heap = malloc(sizeof **heap);
    if (!*heap)
        return HF_NO_MEMORY;
    **heap = (hf_heap){ours, context, .mutex = PTHREAD_MUTEX_INITIALIZER};
    return HF_OK;
}

hf_status hf_close(hf_heap *heap)
{
    if (!heap)
        return HF_OK;
    if (heap_is_locked_here(heap))
        return HF_BUSY;
    while (heap->tables)
        hf_tags_destroy(heap->tables);
    if (heap->binding.release)
        heap->binding.release(heap->context);
    pthread_mutex_destroy(&heap->mutex);
    free(heap);
    return HF_OK;
}

void *hf_heap_context(const hf_heap *heap, const struct hf_binding *binding)
{
    struct hf_binding ours = {.size = sizeof ours};
    bool same = heap && sized_copy(&ours, binding) && ours.roots == heap->binding.roots &&
                ours.references == heap->binding.references &&
                ours.describe == heap->binding.describe;
    return same ? heap->context : NULL;
}

bool heap_is_locked_here(const hf_heap *heap)
{
    return pthread_equal(atomic_load_explicit(&heap->owner, memory_order_relaxed), pthread_self());
}

hf_status heap_lock(hf_heap *heap)
{
    if (!heap_is_locked_here(heap)) {
        pthread_mutex_lock(&heap->mutex);
        atomic_store_explicit(&heap->owner, pthread_self(), memory_order_relaxed);
    } else if (heap->sweeping) {
        return HF_BUSY;
    }
    heap->lock_depth++;
    return HF_OK;
}

void heap_unlock(hf_heap *heap)
{
    if (--heap->lock_depth)
        return;
    atomic_store_explicit(&heap->owner, 0, memory_order_relaxed);
    pthread_mutex_unlock(&heap->mutex);
}

hf_status heap_stop(hf_heap *heap)
{
    if (heap_is_locked_here(heap))
        return HF_BUSY;
    hf_status status = heap->binding.stop ? heap->binding.stop(heap->context) : HF_OK;
    return status == HF_OK ? heap_lock(heap) : status;
}

void heap_resume(hf_heap *heap)
{
    heap_unlock(heap);
    if (heap->binding.resume)
        heap->binding.resume(heap->context);
}

hf_status hf_describe(hf_heap *heap, hf_id id, struct hf_object *object)
{
    if (!heap || !id || !sized_size(object))
        return HF_BAD_ARGUMENT;
    bool in_callback = heap_is_locked_here(heap);
    hf_status status = in_callback ? heap_lock(heap) : heap_stop(heap);
    if (status != HF_OK)
        return status;
    struct hf_object described;
    status = heap_describe(heap, id, &described);
    if (status == HF_OK)
        sized_copy(object, &described);
    (in_callback ? heap_unlock : heap_resume)(heap);
    return status;
}

hf_status hf_collect(hf_heap *heap)
{
    if (!heap)
        return HF_BAD_ARGUMENT;
    if (heap_is_locked_here(heap))
        return HF_BUSY;
    return heap->binding.collect ? heap->binding.collect(heap->context) : HF_UNSUPPORTED;
}
