/* The class hierarchy, and the classes in it that the reader treats specially. */
#include "formats/phd/reading.h"

/* Everything that walks up a hierarchy relies on this bound. */
#define DEEPEST_HIERARCHY 1024

static const struct {
    const char *name;
    uint32_t traits;
    enum strength referent_strength;
} ANCESTORS[] = {
    {"java.lang.Thread", TRAIT_THREAD, STRONG},
    {"java.lang.ClassLoader", TRAIT_LOADER, STRONG},
    {"java.lang.ref.ReferenceQueue", TRAIT_QUEUE, STRONG},
    {"java.lang.ThreadLocal", TRAIT_THREAD_LOCAL, STRONG},
    {"java.lang.ThreadLocal$ThreadLocalMap$Entry", TRAIT_THREAD_LOCAL_ENTRY, STRONG},
    {"java.lang.ref.SoftReference", TRAIT_PLAIN_REFERENCE, SOFT},
    {"java.lang.ref.WeakReference", TRAIT_PLAIN_REFERENCE, WEAK},
    {"java.lang.ref.PhantomReference", TRAIT_PLAIN_REFERENCE, PHANTOM},
};

bool phd_add_type(struct phd_reading *reading, uint32_t name, uint32_t node,
                  struct phd_class_facts facts, struct error *error)
{
    struct heap *heap = reading->heap;
    struct type type = {.name = name, .super = NONE, .node = node, .loader = NONE};
    type.kind = ends_with(heap_name(heap, name), "[]") ? TYPE_OBJECT_ARRAY : TYPE_INSTANCE;
    facts.shape = NONE;
    return array_push(&heap->types, error, type) && array_push(&reading->facts, error, facts) &&
           array_push(&reading->state->classes, error, (struct phd_class){NONE, STRONG});
}

static bool inherit(struct phd_reading *reading, uint32_t type, const uint32_t *ancestor_names,
                    struct error *error)
{
    const struct heap *heap = reading->heap;
    struct phd_class_facts *facts = &reading->facts.at[type];
    unsigned depth = 0;
    for (uint32_t at = type; at != NONE; at = heap->types.at[at].super) {
        if (++depth > DEEPEST_HIERARCHY)
            return fail_corrupt(heap->source, facts->offset, error,
                                "a class extends itself, or more than %d classes",
                                DEEPEST_HIERARCHY - 1);
        for (size_t i = 0; i < COUNT_OF(ANCESTORS); i++) {
            if (heap->types.at[at].name != ancestor_names[i])
                continue;
            facts->traits |=
                ANCESTORS[i].traits & ~(at == type ? 0 : (uint32_t)TRAIT_PLAIN_REFERENCE);
            if (ANCESTORS[i].referent_strength != STRONG && !reading->options->all_references)
                reading->state->classes.at[type].referent_strength = ANCESTORS[i].referent_strength;
        }
    }
    return true;
}

bool phd_link_classes(struct phd_reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    uint32_t ancestor_names[COUNT_OF(ANCESTORS)];
    for (size_t i = 0; i < COUNT_OF(ANCESTORS); i++)
        if (!names_intern(&heap->names, ANCESTORS[i].name, &ancestor_names[i], error))
            return false;
    for (size_t type = 0; type < heap->types.count; type++) {
        uint64_t super = reading->facts.at[type].super_address;
        heap->types.at[type].super =
            super ? map_get(&reading->state->type_by_address, super) : NONE;
    }
    for (uint32_t type = 0; type < heap->types.count; type++)
        if (!inherit(reading, type, ancestor_names, error))
            return false;
    return true;
}
