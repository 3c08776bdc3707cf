#include "node/ledger/quarantine.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>

#define SLOT_BITS 12
#define IS_OURS 1 /* in a slot: we hold the block at that address */

static _Atomic uintptr_t slots[1 << SLOT_BITS];

static _Atomic uintptr_t *slot_of(napi_ref reference)
{
    return &slots[(uint64_t)(uintptr_t)reference * 0x9e3779b97f4a7c15U >> (64 - SLOT_BITS)];
}

bool quarantine_has(napi_ref reference)
{
    return reference && (*slot_of(reference) | IS_OURS) == ((uintptr_t)reference | IS_OURS);
}

/* The spare makes room in the thread's cache of blocks, so that the freed one comes back first. */
napi_status quarantine_delete(napi_env env, napi_ref reference,
                              napi_status (*delete_reference)(napi_env, napi_ref))
{
    uintptr_t address = (uintptr_t)reference;
    size_t size = malloc_usable_size(reference);
    void *volatile spare = malloc(size);
    uintptr_t evicted = atomic_exchange(slot_of(reference), address);
    napi_status status = delete_reference(env, reference);
    void *volatile block = malloc(size);
    if ((uintptr_t)block != address ||
        !atomic_compare_exchange_strong(slot_of(reference), &address, address | IS_OURS))
        free(block);
    free(spare);
    if (evicted & IS_OURS)
        free((void *)(evicted - IS_OURS));
    return status;
}

void quarantine_forget(napi_ref reference)
{
    uintptr_t address = (uintptr_t)reference;
    if (quarantine_has(reference))
        atomic_compare_exchange_strong(slot_of(reference), &address, 0);
}
