/* A heap behind its binding. To drive one from inside the library: `heap_stop`, then call
 * `heap->binding`'s functions with `heap->context` and a sink (sink.h), then `heap_resume`.
 *
 * One lock guards the binding and all the tag tables. It is taken after the runtime has stopped,
 * because a collector that is still running may need it in order to finish. */
#pragma once

#include "base/common.h"
#include "holdfast/walk.h"

#include <pthread.h>
#include <stdatomic.h>

struct hf_heap {
    struct hf_binding binding;
    void *context;

    pthread_mutex_t mutex;
    _Atomic pthread_t owner; /* of the mutex, or 0 */
    unsigned lock_depth;
    bool sweeping; /* tables are being changed, so the callbacks made meanwhile may use none */
    _Atomic(hf_tags *) tables;
};

/* Stops the runtime and takes the lock. HF_BUSY if this thread is inside a callback. */
hf_status heap_stop(hf_heap *heap);
void heap_resume(hf_heap *heap);

/* The lock alone, which a walk's callbacks may take again. */
hf_status heap_lock(hf_heap *heap);
void heap_unlock(hf_heap *heap);
bool heap_is_locked_here(const hf_heap *heap);

/* Asks the binding of a stopped heap, and turns what makes no sense to unknown. */
HOT_INLINE hf_status heap_describe(const hf_heap *heap, hf_id id, struct hf_object *object)
{
    *object = (struct hf_object)HF_OBJECT_INIT;
    object->id = id;
    hf_status status = heap->binding.describe(heap->context, id, object);
    object->size = sizeof *object;
    object->id = id;
    object->bytes = MAX(object->bytes, HF_UNKNOWN);
    object->length = MAX(object->length, HF_UNKNOWN);
    object->line = object->line > 0 ? object->line : HF_UNKNOWN;
    return status;
}

HOT_INLINE bool heap_is_numbered(const hf_heap *heap)
{
    return heap->binding.number_of != NULL;
}

/* Of a numbered heap. False if there is no such object. */
HOT_INLINE bool heap_number_of(const hf_heap *heap, hf_id id, uint64_t *number)
{
    *number = (uint64_t)heap->binding.number_of(heap->context, id);
    return *number < heap->binding.object_count;
}
