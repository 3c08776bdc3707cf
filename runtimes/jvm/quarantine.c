#include "jvm/quarantine.h"

#include <stdatomic.h>

/* Beside a handle in its slot: a reference to the filler has it. */
#define FILLED ((uintptr_t)1 << 63)

/* A handle stays until another falls on its slot. */
static _Atomic uintptr_t *slot_of(struct quarantine *quarantine, jobject handle)
{
    return &quarantine->slots[(uintptr_t)handle / sizeof(void *) % QUARANTINE_SIZE];
}

static bool replace(struct quarantine *quarantine, jobject handle, uintptr_t replacement)
{
    uintptr_t expected = (uintptr_t)handle;
    return atomic_compare_exchange_strong(slot_of(quarantine, handle), &expected, replacement);
}

static void let_go(struct quarantine *quarantine, JNIEnv *jni, uintptr_t slot)
{
    if (slot & FILLED)
        quarantine->real.destroy(jni, (jobject)(slot & ~FILLED));
}

static void fill_next_handle(struct quarantine *quarantine, JNIEnv *jni)
{
    jobject filler = quarantine->real.create(jni, quarantine->filler);
    if (filler && !replace(quarantine, filler, (uintptr_t)filler | FILLED))
        quarantine->real.destroy(jni, filler);
}

jobject quarantine_create(struct quarantine *quarantine, JNIEnv *jni, jobject object)
{
    const struct reference_functions *real = &quarantine->real;
    if (atomic_load_explicit(&quarantine->has_freed, memory_order_relaxed)) {
        atomic_store_explicit(&quarantine->has_freed, false, memory_order_relaxed);
        fill_next_handle(quarantine, jni);
    }
    for (size_t attempts = 1;; attempts++) {
        jobject handle = real->create(jni, object);
        if (!handle || *slot_of(quarantine, handle) != (uintptr_t)handle)
            return handle;
        if (attempts > 2 * QUARANTINE_SIZE) {
            replace(quarantine, handle, 0);
            return handle;
        }
        real->destroy(jni, handle);
        fill_next_handle(quarantine, jni);
    }
}

void quarantine_destroy(struct quarantine *quarantine, JNIEnv *jni, jobject handle)
{
    _Atomic uintptr_t *slot = slot_of(quarantine, handle);
    if ((*slot & ~FILLED) == (uintptr_t)handle)
        return;
    uintptr_t evicted = atomic_exchange(slot, (uintptr_t)handle);
    quarantine->real.destroy(jni, handle);
    atomic_store_explicit(&quarantine->has_freed, true, memory_order_relaxed);
    let_go(quarantine, jni, evicted);
}

void quarantine_empty(struct quarantine *quarantine, JNIEnv *jni)
{
    for (size_t i = 0; i < QUARANTINE_SIZE; i++)
        let_go(quarantine, jni, atomic_exchange(&quarantine->slots[i], 0));
}
