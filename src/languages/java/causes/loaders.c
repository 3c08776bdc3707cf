/* Stale class loaders as suspects. The holder is the pin: the reference from outside to anything
 * that belongs to a loader. Loaders that seem to be pinned alike are a group, and only a few of
 * each group are given paths. The suspects are then settled as any others are. */
#include "analysis/dominators/locator.h"
#include "analysis/suspects/contents.h"
#include "base/quantity.h"
#include "languages/java/causes/stale_loaders.h"

/* Many instances may pin a loader in the same way, and each path costs a few reads. */
#define MOST_PINS_TRIED 200

/* A group is named in at most this many batches, each by the first loader in it. */
#define MOST_BATCHES 16

#define MANY_LOADERS 50

static const struct cause STALE_LOADER = {
    "class-loader",
    "One reference to a class loader, to one of its classes or to an instance keeps all its "
    "classes and their static fields.",
    "When the application stops, undo what it registered outside itself: thread-locals, threads, "
    "drivers, listeners and hooks.",
};

static const struct cause PILED_LOADERS = {
    "class-loader",
    "Class loaders pile up here, and their classes also take metaspace, which a dump does not "
    "show.",
    "Reuse one loader and the classes that it made, or let go of each when it has been used.",
};

/* Of one loader, and of several. */
static const char *const EVIDENCE[][2] = {
    [LOADER_STOPPED] = {" It has been closed or stopped.", " They have been closed or stopped."},
    [LOADER_REPLACED] =
        {" Another loader has the same classes, and nothing holds this one as a loader.",
         " They define the same classes, and nothing holds them as loaders."},
    [LOADER_ORPHANED] = {" Nothing holds it as a loader, so it has probably been discarded.",
                         " Nothing holds them as loaders, so they have probably been discarded."},
    [LOADER_PILED] = {"", ""},
};

static bool add_census(const struct namer *namer, const u32_array *positions, uint64_t count,
                       uint32_t example, struct text *text)
{
    SCOPED(contents_free) struct contents contents = {0};
    if (!find_contents(namer->heap, namer->tree, positions, NULL, &contents, namer->error))
        return false;
    uint64_t classes = count_of_type(&contents, heap_type_named(namer->heap, "java.lang.Class"));
    text_printf(text, "This keeps %s loader%s (%s) with %s class%s.", readable_count(count).text,
                plural(count), heap_class_name(namer->heap, example), readable_count(classes).text,
                classes == 1 ? "" : "es");
    return true;
}

/* How many steps it takes to come to something that belongs to the loader at the path's end. */
static size_t steps_to_pin(const struct heap *heap, const struct path *path)
{
    size_t length = 1;
    while (
        !belongs_to_loader(heap, path->steps[length - 1].node, path->steps[path->length - 1].node))
        length++;
    return length;
}

/* Their pins are positions by now. */
static bool add_batch(struct namer *namer, struct suspects *suspects, const struct loader *first,
                      size_t count)
{
    SCOPED(suspect_free)
    struct suspect suspect = {.accumulation.kind = ACCUMULATES_NOTHING,
                              .count = count,
                              .example = first->node,
                              .cause = first->is_in_pile && first->staleness != LOADER_STOPPED
                                           ? &PILED_LOADERS
                                           : &STALE_LOADER,
                              .certain = true,
                              .one_holder = true};
    u32_array *members = &suspect.accumulation.members;
    for (const struct loader *loader = first; loader < first + count; loader++)
        if (!array_append(members, loader->positions.at, loader->positions.count, namer->error) ||
            !array_push(members, namer->error, loader->pin))
            return false;
    struct path other;
    if (!find_path_to_node(&namer->paths, first->node, &suspect.path) ||
        !find_path_to_node(&namer->paths, first[count - 1].node, &other))
        return false;
    suspect.common_steps = count_common_steps(&suspect.path, &other);
    other = suspect.path;
    other.length = steps_to_pin(namer->heap, &other);
    return namer_read_holder(namer, &other, &suspect.holder) &&
           suspects_add(namer, suspects, &suspect);
}

/* Groups are numbered as they are met, so that the order is the dump's. */
static bool sort_into_groups(const struct namer *namer, loader_list *loaders, u64_array *order)
{
    const struct heap *heap = namer->heap;
    SCOPED(map_free) struct map groups = {0};
    for (uint32_t i = 0; i < loaders->count; i++) {
        const struct loader *loader = &loaders->at[i];
        if (loader->staleness == LOADER_IN_USE)
            continue;
        uint64_t place = loader->is_in_pile ? pair_key(1, loader->container)
                         : role_of_node(namer->interpreter, loader->keeper) == ROLE_CLASS
                             ? pair_key(2, loader->keeper)
                             : heap->types.at[heap_type_of(heap, loader->keeper)].name;
        uint64_t key =
            hash_number(place + 1) ^ pair_key(loader->staleness, heap_type_of(heap, loader->node));
        if ((map_get(&groups, key) == NONE &&
             !map_put(&groups, key, (uint32_t)groups.count, namer->error)) ||
            !array_push(order, namer->error, pair_key(map_get(&groups, key), i)))
            return false;
    }
    array_sort(order, compare_u64);
    return true;
}

static bool add_groups(struct namer *namer, struct suspects *suspects, const struct loader *stale,
                       const u64_array *order)
{
    size_t named = 0;
    for (size_t first = 0, end = 0; first < order->count; first = end) {
        while (end < order->count && order->at[end] >> 32 == order->at[first] >> 32)
            end++;
        size_t batches = MIN(end - first, MOST_BATCHES);
        if ((named += batches) > MOST_ACCUMULATIONS)
            return suspects->is_partial = true;
        for (size_t i = 0; i < batches; i++) {
            size_t from = first + i * (end - first) / batches;
            if (!add_batch(namer, suspects, stale + from,
                           first + (i + 1) * (end - first) / batches - from))
                return false;
        }
    }
    return true;
}

static bool is_of_loaders(const struct suspect *suspect)
{
    return suspect->cause == &STALE_LOADER || suspect->cause == &PILED_LOADERS;
}

static bool finish_suspect(struct namer *namer, const struct suspects *suspects,
                           const struct loader *example, struct suspect *suspect)
{
    u32_array *members = &suspect->accumulation.members;
    keep_outermost(namer->tree, members);
    suspect->accumulation.bytes = weight_of_all(&suspects->weights, members);
    if (!add_census(namer, members, suspect->count, example->node, &suspect->evidence))
        return false;
    text_add(&suspect->evidence, EVIDENCE[example->staleness][suspect->count > 1]);
    uint32_t pin = suspect->path.steps[steps_to_pin(namer->heap, &suspect->path) - 1].node;
    enum role role = role_of_node(namer->interpreter, pin);
    if (role != ROLE_LOADER && role != ROLE_CLASS)
        text_printf(&suspect->evidence, " The holder refers to an instance of %s.",
                    heap_class_name(namer->heap, pin));
    return true;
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

/* One search with all that belongs to each suspect's example barred comes up against every pin. */
static bool find_other_pins(struct namer *namer, struct suspects *suspects)
{
    const struct heap *heap = namer->heap;
    SCOPED(pin_search_free) struct pin_search pins = {.namer = namer};
    for (uint32_t i = 0; i < suspects->list.count; i++)
        if (is_of_loaders(&suspects->list.at[i]) &&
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
    for (uint32_t from = 0; (from = search_step(&pins.search)) != NONE &&
                            strength_of(&namer->tree->strength, from) == STRONG;) {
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
    SCOPED_ARRAY loader_list stale = {0}; /* borrowed from those, by group */
    SCOPED_ARRAY u64_array order = {0};
    SCOPED_ARRAY u32_array positions = {0};
    if (!judge_loaders(namer, suspects->threshold, &loaders) ||
        !sort_into_groups(namer, &loaders, &order))
        return false;
    if (!order.count)
        return true;
    for (size_t i = 0; i < order.count; i++)
        if (!array_push(&stale, namer->error, loaders.at[(uint32_t)order.at[i]]) ||
            !array_push(&positions, namer->error, stale.at[i].pin))
            return false;
    if (!locate_all(namer->heap, namer->tree, namer->threads, positions.at, positions.count,
                    namer->error))
        return false;
    for (size_t i = 0; i < stale.count; i++) {
        stale.at[i].pin = positions.at[i];
        if (!array_append(&positions, stale.at[i].positions.at, stale.at[i].positions.count,
                          namer->error))
            return false;
    }
    keep_outermost(namer->tree, &positions);
    if (!suspects_disclaim(namer, suspects, &positions) ||
        !add_groups(namer, suspects, stale.at, &order))
        return false;
    /* Suspects were added in the order of their examples. */
    const struct loader *example = stale.at;
    for (struct suspect *suspect = suspects->list.at; suspect < array_end(&suspects->list);
         suspect++) {
        while (is_of_loaders(suspect) && example->node != suspect->example)
            example++;
        if (is_of_loaders(suspect) && !finish_suspect(namer, suspects, example, suspect))
            return false;
    }
    return find_other_pins(namer, suspects);
}

/* Loaders that the program holds as such may pile up too, and are then found by their size. */
bool explain_loaders(struct namer *namer, struct suspect *suspect)
{
    const struct heap *heap = namer->heap;
    uint64_t in_heap = 0;
    for (const struct shape *shape = heap->shapes.at; shape < array_end(&heap->shapes); shape++)
        in_heap += namer->interpreter->roles.at[shape->type] == ROLE_LOADER ? shape->count : 0;
    struct sample loaders = {0};
    if (in_heap >= MANY_LOADERS &&
        !sample_instances(namer, &suspect->charged, is_programs_loader, &loaders))
        return false;
    uint64_t bytes = 0;
    for (size_t i = 0; i < loaders.taken; i++)
        bytes += tree_retained(namer->tree, loaders.positions[i]);
    if (loaders.taken < MANY_LOADERS ||
        bytes / loaders.taken * loaders.count < suspect->weight.strong / 3)
        return true;
    suspect->cause = &PILED_LOADERS;
    return add_census(namer, &suspect->charged, loaders.count,
                      namer->tree->node.at[loaders.positions[loaders.taken / 2]],
                      &suspect->evidence);
}
