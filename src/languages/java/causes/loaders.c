/* A stale class loader as a suspect. Its holder is the pin: the reference from outside to anything
 * that belongs to it. */
#include "analysis/dominators/locator.h"
#include "languages/java/causes/stale_loaders.h"

/* Many instances may pin a loader in the same way, and each path costs a few reads. */
#define MOST_PINS_TRIED 200

static const struct cause STALE_LOADER = {
    "class-loader",
    "One reference to a class loader, to one of its classes or to an instance keeps all its "
    "classes and their static fields.",
    "When the application stops, undo what it registered outside itself: thread-locals, threads, "
    "drivers, listeners and hooks.",
};

static const char *const EVIDENCE[] = {
    [LOADER_STOPPED] = "This loader has been closed or stopped.",
    [LOADER_REPLACED] =
        "Another loader has the same classes, and nothing holds this one as a loader.",
    [LOADER_ORPHANED] = "Nothing holds this one as a loader, so it has probably been discarded.",
};

static bool add_loader(struct namer *namer, struct suspects *suspects, struct loader *loader,
                       uint32_t pin_position)
{
    SCOPED(suspect_free)
    struct suspect suspect = {.accumulation.kind = ACCUMULATES_NOTHING,
                              .count = 1,
                              .cause = &STALE_LOADER,
                              .certain = true,
                              .holders_known = true,
                              .one_holder = true};
    u32_array *members = &suspect.accumulation.members;
    size_t length = 0;
    array_move(members, &loader->positions);
    if (!find_pin(namer, loader->node, &suspect.path, &length) ||
        !array_push(members, namer->error, pin_position))
        return false;
    keep_outermost(namer->tree, members);
    struct path to_pin = suspect.path;
    to_pin.length = length;
    text_add(&suspect.evidence, EVIDENCE[loader->staleness]);
    uint32_t pin = to_pin.steps[length - 1].node;
    enum role role = role_of_node(namer->interpreter, pin);
    if (role != ROLE_LOADER && role != ROLE_CLASS)
        text_printf(&suspect.evidence, " The holder refers to a %s.",
                    heap_class_name(namer->heap, pin));
    return namer_read_holder(namer, &to_pin, &suspect.holder) &&
           suspects_disclaim(namer, suspects, members) && suspects_add(namer, suspects, &suspect);
}

struct pin_search {
    struct namer *namer;
    struct search search;
    bitset barred;
    struct map suspect_by_loader;
    u32_array tried; /* by suspect */
};

static void pin_search_free(struct pin_search *pins)
{
    search_free(&pins->search);
    array_free(&pins->barred);
    map_free(&pins->suspect_by_loader);
    array_free(&pins->tried);
}

/* The suspect whose loader the node belongs to, or NONE. */
static uint32_t suspect_of(const struct pin_search *pins, uint32_t node)
{
    const struct heap *heap = pins->namer->heap;
    enum role role = role_of_node(pins->namer->interpreter, node);
    if (role == ROLE_LOADER && map_get(&pins->suspect_by_loader, node) != NONE)
        return map_get(&pins->suspect_by_loader, node);
    uint32_t class = role == ROLE_CLASS ? heap_type_of_class_object(heap, node) : NONE;
    return map_get(&pins->suspect_by_loader,
                   heap->types.at[class == NONE ? heap_type_of(heap, node) : class].loader);
}

static bool try_pin(struct pin_search *pins, struct suspects *suspects, uint32_t from, uint32_t to)
{
    struct namer *namer = pins->namer;
    uint32_t index = suspect_of(pins, to);
    struct suspect *suspect = &suspects->list.at[index];
    if (suspect->more_holders || pins->tried.at[index]++ >= MOST_PINS_TRIED)
        return true;
    struct other_holder other = {.joint = false};
    if (!search_trail(&pins->search, from, &namer->paths.trail, namer->error) ||
        !array_push(&namer->paths.trail, namer->error, to))
        return false;
    path_from_trail(namer->interpreter, &namer->paths.trail, &other.path);
    return namer_read_holder(namer, &other.path, &other.holder) &&
           add_other_holder(namer->interpreter, suspect, &other, namer->error);
}

/* One search with all that belongs to the loaders barred comes up against every pin. */
static bool find_other_pins(struct namer *namer, struct suspects *suspects)
{
    const struct heap *heap = namer->heap;
    SCOPED(pin_search_free) struct pin_search pins = {.namer = namer};
    for (uint32_t i = 0; i < suspects->list.count; i++)
        if (suspects->list.at[i].cause == &STALE_LOADER &&
            !map_put(&pins.suspect_by_loader, suspect_step(&suspects->list.at[i])->node, i,
                     namer->error))
            return false;
    if (!search_init_for_naming(&pins.search, namer->interpreter, namer->tree, namer->error) ||
        !bitset_init(&pins.barred, graph_node_count(&heap->graph), namer->error) ||
        !array_resize(&pins.tried, suspects->list.count, namer->error))
        return false;
    for (uint32_t node = 0; node < heap->totals.object_count; node++) {
        if (suspect_of(&pins, node) != NONE) {
            bitset_add(&pins.barred, node);
            search_block(&pins.search, node);
        }
    }
    for (uint32_t from = 0;
         (from = search_step(&pins.search)) != NONE && namer->tree->strength.at[from] == STRONG;) {
        struct edge_range edges = graph_edges(&heap->graph, from);
        const struct frame *frame = heap_frame(heap, from);
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
            if (bitset_has(&pins.barred, *edge) &&
                !(frame && owner_of_frame(namer->interpreter, frame) == OWNER_RUNTIME) &&
                !try_pin(&pins, suspects, from, *edge))
                return false;
    }
    return true;
}

bool find_stale_loaders(struct namer *namer, struct suspects *suspects)
{
    SCOPED(loaders_free) loader_list loaders = {0};
    SCOPED_ARRAY u32_array pins = {0};
    if (!judge_loaders(namer, suspects->threshold, &loaders))
        return false;
    for (size_t i = 0; i < loaders.count; i++) {
        struct path path;
        if (loaders.at[i].staleness != LOADER_IN_USE &&
            (!find_pin(namer, loaders.at[i].node, &path, &path.length) ||
             !array_push(&pins, namer->error, path.steps[path.length - 1].node)))
            return false;
    }
    if (!pins.count)
        return true;
    if (!locate_all(namer->heap, namer->tree, namer->threads, pins.at, pins.count, namer->error))
        return false;
    for (size_t i = 0, stale = 0; i < loaders.count && stale < pins.count; i++)
        if (loaders.at[i].staleness != LOADER_IN_USE &&
            !add_loader(namer, suspects, &loaders.at[i], pins.at[stale++]))
            return false;
    return find_other_pins(namer, suspects);
}
