/* Classes that are generated without end in a loader that stays in use. Their names differ only in
 * a counter or a hash, and what they cost is mostly metaspace, so they are a suspect by their
 * number.
 */
#include "analysis/dominators/locator.h"
#include "base/quantity.h"
#include "languages/java/causes/detectors.h"

#include <ctype.h>

/* A large application may have a thousand proxies of interfaces and annotations. */
#define PILE 2000

static const struct cause GENERATED_CLASSES = {
    "generated-classes",
    "A class stays for as long as its loader does, and takes metaspace, which a dump does not "
    "show.",
    "Generate each class once and reuse it, or define it in a loader that can be dropped.",
};

static uint64_t family_of(const struct heap *heap, const struct type *type, struct text *scratch)
{
    text_clear(scratch);
    java_add_lasting_name(heap_name(heap, type->name), false, scratch);
    uint64_t hash = type->loader;
    for (const char *at = text_string(scratch); *at; at++)
        hash = isdigit((unsigned char)*at) ? hash : hash * 1000003 + (unsigned char)*at;
    return hash;
}

static bool count_in(struct map *counts, uint64_t key, struct error *error)
{
    uint32_t before = map_get(counts, key);
    return map_put(counts, key, before == NONE ? 1 : before + 1, error);
}

/* pair_key(family, class object) for those of large families, in order. */
static bool list_families(const struct namer *namer, u64_array *classes)
{
    const struct heap *heap = namer->heap;
    SCOPED(map_free) struct map by_loader = {0};
    SCOPED(map_free) struct map firsts = {0}; /* a family is known by its first type */
    SCOPED_TEXT struct text scratch = {0};
    for (const struct type *type = heap->types.at; type < array_end(&heap->types); type++)
        if (!count_in(&by_loader, type->loader, namer->error))
            return false;
    for (uint32_t i = 0; i < heap->types.count; i++) {
        const struct type *type = &heap->types.at[i];
        if (type->loader == NONE || type->node == NONE ||
            map_get(&by_loader, type->loader) < PILE ||
            strength_of(&namer->tree->strength, type->node) != STRONG)
            continue;
        uint64_t family = family_of(heap, type, &scratch);
        if ((map_get(&firsts, family) == NONE && !map_put(&firsts, family, i, namer->error)) ||
            !array_push(classes, namer->error, pair_key(map_get(&firsts, family), type->node)))
            return false;
    }
    array_sort(classes, compare_u64);
    return text_check(&scratch, namer->error);
}

/* As the classes of a stale loader are. */
static bool is_told(const struct namer *namer, const struct suspects *suspects, uint32_t position)
{
    for (size_t i = 0; i < suspects->list.count; i++)
        if (suspects->list.at[i].certain &&
            lies_under(namer->tree, &suspects->list.at[i].accumulation.members, position))
            return true;
    return false;
}

bool find_generated_classes(struct namer *namer, struct suspects *suspects)
{
    SCOPED_ARRAY u64_array classes = {0};
    if (!list_families(namer, &classes))
        return false;
    for (size_t first = 0, end = 0; first < classes.count; first = end) {
        SCOPED_ARRAY u32_array members = {0};
        SCOPED(suspect_free) struct suspect suspect = {0};
        while (end < classes.count && classes.at[end] >> 32 == classes.at[first] >> 32)
            end++;
        if (end - first < PILE)
            continue;
        for (size_t i = first; i < end; i++)
            if (!array_push(&members, namer->error, (uint32_t)classes.at[i]))
                return false;
        if (!locate_all(namer->heap, namer->tree, namer->threads, members.at, members.count,
                        namer->error))
            return false;
        if (is_told(namer, suspects, members.at[0]))
            continue;
        if (!name_certain_suspect(namer, suspects, &members, &GENERATED_CLASSES, &suspect))
            return false;
        text_printf(&suspect.evidence, "One loader has %s classes with names like %s.",
                    readable_count(end - first).text,
                    heap_type_name(namer->heap, (uint32_t)(classes.at[first] >> 32)));
        if (!suspects_add(namer, suspects, &suspect))
            return false;
    }
    return true;
}
