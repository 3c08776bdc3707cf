/* Memory behind small objects: the base of a view, and the tables of a zlib stream. */
#include "analysis/suspects/causes.h"
#include "base/quantity.h"
#include "languages/python/python.h"

#include <string.h>

/* Views are small if they show no more than this part of their bases. */
#define SMALL_VIEW_DIVISOR 4
#define LONGEST_BASE_CHAIN 8

static const struct cause SMALL_VIEWS = {
    "small-views",
    "A view, such as a slice of an array, a DataFrame or a memoryview, keeps all of its base "
    "alive, "
    "however little of it it shows.",
    "Keep a copy of the part that is needed: .copy() for NumPy and pandas, bytes() for a "
    "memoryview.",
};

static bool is_view_class(const char *name)
{
    return strcmp(name, "memoryview") == 0 || starts_with(name, "numpy.");
}

/* What a view, or the buffer that memoryviews share, shows part of; NONE for anything else. */
static uint32_t base_of(struct inspector *inspector, uint32_t node)
{
    const struct heap *heap = inspector->heap;
    if (python_is_a(heap, node, "memoryview") || python_is_a(heap, node, "managedbuffer")) {
        struct edge_range edges = graph_edges(&heap->graph, node);
        return edges.begin < edges.end ? *edges.begin : NONE;
    }
    return starts_with(heap_class_name(heap, node), "numpy.")
               ? inspect_reference(inspector, node, "base")
               : NONE;
}

struct survey {
    struct namer *namer;
    bitset view_types;
    bitset links;       /* by node: views, and what lies between them and their bases */
    bitset needed;      /* by node: what anything else in the suspect refers to */
    struct map by_base; /* indexes in the next */
    ARRAY(struct amount) views;
};

static void survey_free(struct survey *survey)
{
    array_free(&survey->view_types);
    array_free(&survey->links);
    array_free(&survey->needed);
    map_free(&survey->by_base);
    array_free(&survey->views);
}

static bool note_view(struct survey *survey, uint32_t node, bool is_seen)
{
    struct inspector *inspector = &survey->namer->interpreter->inspector;
    struct error *error = survey->namer->error;
    int64_t shown = 0;
    if (!inspect_integer(inspector, node, "nbytes", &shown) || shown < 0)
        return true;
    uint32_t base = node;
    for (uint32_t next = 0, depth = 0;
         depth < LONGEST_BASE_CHAIN &&
         heap_is_object(inspector->heap, next = base_of(inspector, base));
         depth++, base = next)
        bitset_add(&survey->links, base);
    if (base == node)
        return true;
    if (map_get(&survey->by_base, base) == NONE &&
        (!map_put(&survey->by_base, base, (uint32_t)survey->views.count, error) ||
         !array_push(&survey->views, error, (struct amount){0})))
        return false;
    struct amount *views = &survey->views.at[map_get(&survey->by_base, base)];
    views->count += is_seen;
    views->bytes += is_seen ? MIN((uint64_t)shown, heap_shallow_size(inspector->heap, base)) : 0;
    return true;
}

#define FOR_EACH_CHARGED(at, tree, suspect)                                                        \
    for (const uint32_t *top = (suspect)->charged.at; top < array_end(&(suspect)->charged); top++) \
        for (uint32_t at = *top, end = tree_end(tree, at); (at) < end; (at)++)

static bool find_views(struct survey *survey, const struct suspect *suspect)
{
    const struct heap *heap = survey->namer->heap;
    const struct tree *tree = survey->namer->tree;
    struct error *error = survey->namer->error;
    if (!bitset_init(&survey->view_types, heap->types.count, error) ||
        !bitset_init(&survey->links, graph_node_count(&heap->graph), error) ||
        !bitset_init(&survey->needed, graph_node_count(&heap->graph), error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++)
        if (is_view_class(heap_type_name(heap, type)))
            bitset_add(&survey->view_types, type);
    /* A slice of a DataFrame may keep the whole table's manager, which the program never sees. */
    uint32_t manager = heap_type_named(heap, "pandas.core.internals.managers.BlockManager");
    uint32_t manager_end = 0;
    uint32_t parent_end = 0;
    FOR_EACH_CHARGED(at, tree, suspect)
    {
        uint32_t type = tree_type_at(tree, heap, at);
        if (type == manager && at >= parent_end)
            *(at < manager_end ? &parent_end : &manager_end) = tree_end(tree, at);
        if (bitset_has(&survey->view_types, type) &&
            !note_view(survey, tree->node.at[at], at >= parent_end))
            return false;
    }
    return true;
}

bool python_explain_views(struct namer *namer, struct suspect *suspect)
{
    const struct heap *heap = namer->heap;
    const struct tree *tree = namer->tree;
    SCOPED(survey_free) struct survey survey = {.namer = namer};
    if (!find_views(&survey, suspect))
        return false;
    if (!survey.views.count)
        return true;
    FOR_EACH_CHARGED(at, tree, suspect)
    {
        struct edge_range edges = graph_edges(&heap->graph, tree->node.at[at]);
        for (; !bitset_has(&survey.links, tree->node.at[at]) && edges.begin < edges.end;
             edges.begin++)
            bitset_add(&survey.needed, *edges.begin);
    }
    struct amount views = {0};
    struct amount bases = {0};
    FOR_EACH_CHARGED(at, tree, suspect)
    {
        uint32_t node = tree->node.at[at];
        if (bitset_has(&survey.needed, node) || map_get(&survey.by_base, node) == NONE)
            continue;
        struct amount shown = survey.views.at[map_get(&survey.by_base, node)];
        if (!shown.count || shown.bytes > heap_shallow_size(heap, node) / SMALL_VIEW_DIVISOR)
            continue;
        views = (struct amount){views.count + shown.count, views.bytes + shown.bytes};
        bases = (struct amount){bases.count + 1, bases.bytes + heap_shallow_size(heap, node)};
    }
    if (bases.bytes <= suspect_size(suspect) / 2)
        return true;
    suspect->cause = &SMALL_VIEWS;
    text_printf(&suspect->evidence, "%s view%s of %s in all keep%s %s base%s of %s.",
                readable_count(views.count).text, plural(views.count),
                readable_size(views.bytes).text, views.count == 1 ? "s" : "",
                readable_count(bases.count).text, plural(bases.count),
                readable_size(bases.bytes).text);
    return true;
}

/* With zlib's default window and memory level, as zconf.h works them out. */
bool python_find_off_heap(struct interpreter *interpreter, const struct strengths *strength,
                          struct off_heap *found, struct error *error)
{
    static const struct off_heap_kind ZLIB = {"zlib", "zlib streams", .estimated = true};
    const struct heap *heap = interpreter->inspector.heap;
    uint32_t compressor = heap_type_named(heap, "zlib.Compress");
    uint32_t decompressor = heap_type_named(heap, "zlib.Decompress");
    for (uint32_t node = 0;
         (compressor != NONE || decompressor != NONE) && node < heap->totals.object_count; node++) {
        uint32_t type = heap_type_of(heap, node);
        int64_t is_open = 0;
        if ((type == compressor || type == decompressor) && strength_of(strength, node) == STRONG &&
            inspect_integer(&interpreter->inspector, node, "open", &is_open) && is_open &&
            !array_push(&found->blocks, error,
                        (struct off_heap_block){node, &ZLIB,
                                                (type == compressor ? 256 + 6 : 32 + 7) * KIB}))
            return false;
    }
    return true;
}
