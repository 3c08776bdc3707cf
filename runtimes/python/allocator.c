#include "python/allocator.h"

#include <stdatomic.h>

static PyMemAllocatorEx next;
static const struct allocator_listener *listener;
static atomic_bool is_deaf;

/* Another interpreter may have a GIL of its own. */
static bool is_listening(void)
{
    if (PyInterpreterState_Head() != PyInterpreterState_Main())
        is_deaf = true;
    return !atomic_load_explicit(&is_deaf, memory_order_relaxed);
}

static void *tell_made(void *block, size_t size)
{
    if (block && is_listening())
        listener->on_made(block, size);
    return block;
}

static void tell_freed(void *block, bool is_readable)
{
    if (block && is_listening())
        listener->on_freed(block, is_readable);
}

static void *hooked_malloc(UNUSED void *context, size_t size)
{
    return tell_made(next.malloc(next.ctx, size), size);
}

static void *hooked_calloc(UNUSED void *context, size_t count, size_t size)
{
    return tell_made(next.calloc(next.ctx, count, size), count * size);
}

static void *hooked_realloc(UNUSED void *context, void *old, size_t size)
{
    void *block = next.realloc(next.ctx, old, size);
    if (block)
        tell_freed(old, false);
    return tell_made(block, size);
}

static void hooked_free(UNUSED void *context, void *block)
{
    tell_freed(block, true);
    next.free(next.ctx, block);
}

void allocator_listen(const struct allocator_listener *only_listener)
{
    listener = only_listener;
    PyMem_GetAllocator(PYMEM_DOMAIN_OBJ, &next);
    PyMem_SetAllocator(PYMEM_DOMAIN_OBJ, &(PyMemAllocatorEx){NULL, hooked_malloc, hooked_calloc,
                                                             hooked_realloc, hooked_free});
}
