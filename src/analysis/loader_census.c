#include "analysis/loader_census.h"

#include "analysis/dominators/locator.h"
#include "analysis/suspects/contents.h"

#include <string.h>

struct counting {
    struct interpreter *interpreter;
    const struct heap *heap;
    const struct tree *tree;
    struct loader_census *census;
    struct error *error;
    struct map by_node;
    struct map group_by_name;
    struct locator locator;
};

static void counting_free(struct counting *counting)
{
    map_free(&counting->by_node);
    map_free(&counting->group_by_name);
    locator_free(&counting->locator);
}

void loader_census_free(struct loader_census *census)
{
    array_free(&census->loaders);
    array_free(&census->groups);
    array_free(&census->duplicates);
}

static bool is_live(const struct counting *counting, uint32_t node)
{
    return node != NONE && strength_of(&counting->tree->strength, node) != UNREACHABLE;
}

static bool add_loader(struct counting *counting, uint32_t node)
{
    const struct heap *heap = counting->heap;
    struct loader_census *census = counting->census;
    struct interpreter *interpreter = counting->interpreter;
    uint32_t name = node == NONE ? NONE : heap->types.at[heap_type_of(heap, node)].name;
    if (map_get(&counting->group_by_name, name) == NONE &&
        (!map_put(&counting->group_by_name, name, (uint32_t)census->groups.count,
                  counting->error) ||
         !array_push(&census->groups, counting->error,
                     (struct loader_group){.name = node == NONE ? NULL : heap_name(heap, name)})))
        return false;
    struct counted_loader loader = {node, NONE, map_get(&counting->group_by_name, name),
                                    .facts = {NONE, NONE, false}};
    struct loader_group *group = &census->groups.at[loader.group];
    if (node != NONE && !is_live(counting, node)) {
        group->unreachable++;
        return true;
    }
    if (node != NONE)
        loader.facts =
            interpreter->language->runtime->describe_loader(&interpreter->inspector, node);
    group->count++;
    group->stopped += loader.facts.is_stopped;
    locator_want(&counting->locator, node);
    return map_put(&counting->by_node, node, (uint32_t)census->loaders.count, counting->error) &&
           array_push(&census->loaders, counting->error, loader);
}

/* A format may know a class's loader and not that the loader's own class is one. */
static bool list_loaders(struct counting *counting)
{
    const struct heap *heap = counting->heap;
    SCOPED_ARRAY bitset definers = {0};
    if (!bitset_init(&definers, graph_node_count(&heap->graph), counting->error) ||
        !add_loader(counting, NONE))
        return false;
    for (const struct type *type = heap->types.at; type < array_end(&heap->types); type++) {
        locator_want(&counting->locator, type->node);
        if (type->loader != NONE)
            bitset_add(&definers, type->loader);
    }
    for (uint32_t node = 0; node < heap->totals.object_count; node++)
        if ((role_of_node(counting->interpreter, node) == ROLE_LOADER ||
             bitset_has(&definers, node)) &&
            !add_loader(counting, node))
            return false;
    return true;
}

/* NULL if the type is no class of a loader that lives. */
static struct counted_loader *definer_of(const struct counting *counting, const struct type *type)
{
    uint32_t index = map_get(&counting->by_node, type->loader);
    return index == NONE || type->node == NONE ? NULL : &counting->census->loaders.at[index];
}

static int commonest_first(const void *left, const void *right)
{
    const struct duplicate_class *a = left;
    const struct duplicate_class *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->name, b->name);
}

static bool count_classes(struct counting *counting)
{
    const struct heap *heap = counting->heap;
    struct loader_census *census = counting->census;
    SCOPED_ARRAY u64_array named = {0};
    for (const struct type *type = heap->types.at; type < array_end(&heap->types); type++) {
        struct counted_loader *loader = definer_of(counting, type);
        if (!loader || type->kind != TYPE_INSTANCE)
            continue;
        loader->defined.classes++;
        if (!array_push(&named, counting->error,
                        pair_key(type->name, (uint32_t)(loader - census->loaders.at))))
            return false;
    }
    array_sort(&named, compare_u64);
    for (size_t first = 0, end = 0; first < named.count; first = end) {
        uint32_t name = (uint32_t)(named.at[first] >> 32);
        uint32_t loaders = 0;
        for (; end < named.count && named.at[end] >> 32 == name; end++)
            loaders += end == first || named.at[end] != named.at[end - 1];
        if (loaders < 2)
            continue;
        for (size_t i = first; i < end; i++)
            census->loaders.at[(uint32_t)named.at[i]].defined.duplicates++;
        if (!array_push(&census->duplicates, counting->error,
                        (struct duplicate_class){heap_name(heap, name), loaders}))
            return false;
    }
    array_sort(&census->duplicates, commonest_first);
    return true;
}

static bool count_instances(struct counting *counting)
{
    SCOPED(contents_free) struct contents all = {0};
    if (!find_contents(counting->heap, counting->tree,
                       &(u32_array){.at = &(uint32_t){0}, .count = 1}, NULL, &all, counting->error))
        return false;
    for (const struct type_amount *part = all.by_type.at; part < array_end(&all.by_type); part++) {
        uint32_t index = map_get(&counting->by_node, counting->heap->types.at[part->type].loader);
        if (index == NONE)
            continue;
        counting->census->loaders.at[index].defined.instances.count += part->amount.count;
        counting->census->loaders.at[index].defined.instances.bytes += part->amount.bytes;
    }
    return true;
}

/* Adds up pair_key(owner, position) for each owner, without what lies under another of its own. */
static void add_outermost(const struct tree *tree, u64_array *owned, struct loader_census *census,
                          bool of_groups)
{
    array_sort(owned, compare_u64);
    uint64_t covered = 0;
    for (const uint64_t *item = owned->at; item < array_end(owned); item++) {
        uint32_t owner = (uint32_t)(*item >> 32);
        if (*item < covered)
            continue;
        covered = pair_key(owner, tree_end(tree, (uint32_t)*item));
        (of_groups ? &census->groups.at[owner].defined : &census->loaders.at[owner].defined)
            ->retained += tree_retained(tree, (uint32_t)*item);
    }
}

static bool own(const struct counting *counting, u64_array *owned, size_t loader, uint32_t node)
{
    uint32_t position = locator_position(&counting->locator, node);
    return position == NONE ||
           array_push(owned, counting->error, pair_key((uint32_t)loader, position));
}

static bool weigh(struct counting *counting)
{
    const struct heap *heap = counting->heap;
    struct loader_census *census = counting->census;
    SCOPED_ARRAY u64_array owned = {0};
    for (size_t i = 0; i < census->loaders.count; i++) {
        struct counted_loader *loader = &census->loaders.at[i];
        loader->position = locator_position(&counting->locator, loader->node);
        if (!own(counting, &owned, i, loader->node))
            return false;
    }
    for (const struct type *type = heap->types.at; type < array_end(&heap->types); type++) {
        const struct counted_loader *loader = definer_of(counting, type);
        if (loader && !own(counting, &owned, (size_t)(loader - census->loaders.at), type->node))
            return false;
    }
    add_outermost(counting->tree, &owned, census, false);
    for (size_t i = 0; i < owned.count; i++)
        owned.at[i] = pair_key(census->loaders.at[owned.at[i] >> 32].group, (uint32_t)owned.at[i]);
    add_outermost(counting->tree, &owned, census, true);
    return true;
}

static int by_group(const void *left, const void *right)
{
    const struct counted_loader *a = left;
    const struct counted_loader *b = right;
    if (a->group != b->group)
        return COMPARE(a->group, b->group);
    return a->defined.retained != b->defined.retained
               ? COMPARE(b->defined.retained, a->defined.retained)
               : COMPARE(a->node, b->node);
}

/* Loaders that leak define the same classes again and again, however few those are. */
static int most_duplicates_first(const void *left, const void *right)
{
    const struct loader_group *a = left;
    const struct loader_group *b = right;
    if (a->defined.duplicates != b->defined.duplicates)
        return COMPARE(b->defined.duplicates, a->defined.duplicates);
    if (a->defined.classes != b->defined.classes)
        return COMPARE(b->defined.classes, a->defined.classes);
    return a->count != b->count ? COMPARE(b->count, a->count)
                                : strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

bool take_loader_census(struct interpreter *interpreter, const struct tree *tree, unsigned threads,
                        struct loader_census *census, struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    SCOPED(counting_free)
    struct counting counting = {interpreter, heap, tree, census, .error = error};
    if (!locator_init(&counting.locator, heap, error) || !list_loaders(&counting) ||
        !locator_run(&counting.locator, tree, threads, error) || !count_classes(&counting) ||
        !count_instances(&counting) || !weigh(&counting))
        return false;
    array_sort(&census->loaders, by_group);
    for (size_t i = census->loaders.count; i-- > 0;) {
        const struct defined *own = &census->loaders.at[i].defined;
        struct loader_group *group = &census->groups.at[census->loaders.at[i].group];
        group->first = (uint32_t)i;
        group->defined.classes += own->classes;
        group->defined.duplicates += own->duplicates;
        group->defined.instances.count += own->instances.count;
        group->defined.instances.bytes += own->instances.bytes;
    }
    array_sort(&census->groups, most_duplicates_first);
    while (!array_end(&census->groups)[-1].count)
        census->groups.count--;
    return true;
}
