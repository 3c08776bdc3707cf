#include "python/allocator.h"

#include <stdatomic.h>

struct domain {
    PyMemAllocatorEx next;
    bool is_for_objects;
};

static struct domain domains[] = {{.is_for_objects = false}, {.is_for_objects = true}};
static const struct allocator_listener *listeners[2];
static size_t listener_count;
static PyInterpreterState *only_interpreter;
static atomic_bool is_deaf;
static size_t made_count;

/* Another interpreter may have a GIL of its own. */
static size_t count_listening(void)
{
    if (PyInterpreterState_Head() != only_interpreter)
        is_deaf = true;
    return atomic_load_explicit(&is_deaf, memory_order_relaxed) ? 0 : listener_count;
}

static void *tell_made(const struct domain *domain, void *block, size_t size)
{
    for (size_t i = block ? count_listening() : 0; i--; made_count++)
        listeners[i]->on_made(block, size, domain->is_for_objects);
    return block;
}

static void tell_freed(void *block, bool is_readable)
{
    for (size_t i = block ? count_listening() : 0; i--;)
        listeners[i]->on_freed(block, is_readable);
}

static void *hooked_malloc(void *context, size_t size)
{
    const struct domain *domain = context;
    return tell_made(domain, domain->next.malloc(domain->next.ctx, size), size);
}

static void *hooked_calloc(void *context, size_t count, size_t size)
{
    const struct domain *domain = context;
    return tell_made(domain, domain->next.calloc(domain->next.ctx, count, size), count * size);
}

static void *hooked_realloc(void *context, void *old, size_t size)
{
    const struct domain *domain = context;
    void *block = domain->next.realloc(domain->next.ctx, old, size);
    if (block)
        tell_freed(old, false);
    return tell_made(domain, block, size);
}

static void hooked_free(void *context, void *block)
{
    const struct domain *domain = context;
    tell_freed(block, true);
    domain->next.free(domain->next.ctx, block);
}

void allocator_listen(const struct allocator_listener *listener)
{
    only_interpreter = PyInterpreterState_Main();
    listeners[listener_count++] = listener;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(domains); i++) {
        if (domains[i].next.malloc || !(domains[i].is_for_objects || listener->wants_buffers))
            continue;
        PyMemAllocatorDomain which =
            domains[i].is_for_objects ? PYMEM_DOMAIN_OBJ : PYMEM_DOMAIN_MEM;
        PyMem_GetAllocator(which, &domains[i].next);
        PyMem_SetAllocator(which, &(PyMemAllocatorEx){&domains[i], hooked_malloc, hooked_calloc,
                                                      hooked_realloc, hooked_free});
    }
}

/* A hook that was there first takes ours out with it. */
bool allocator_is_heard(void)
{
    size_t before = made_count;
    PyObject_Free(PyObject_Malloc(1));
    is_deaf = is_deaf || (listener_count && made_count == before);
    return listener_count && !is_deaf;
}
