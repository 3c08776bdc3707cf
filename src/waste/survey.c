/* The first pass over the file reads strings and collections. Beside it run two passes over the
 * graph, which cannot be split. */
#include "analysis/paths/search.h"
#include "waste/audit.h"

#define EDGES_AHEAD 48

enum { TASK_SEARCH, TASK_COUNT_REFERRERS, GRAPH_TASKS };

struct stretch {
    size_t first_string; /* among the candidates */
    ARRAY(struct slice) slices;
    ARRAY(struct slack) slacks;
    bool contradictory;
};

struct survey {
    struct audit *audit;
    ARRAY(struct stretch) stretches;
};

static void survey_free(struct survey *survey)
{
    for (size_t i = 0; i < survey->stretches.count; i++) {
        array_free(&survey->stretches.at[i].slices);
        array_free(&survey->stretches.at[i].slacks);
    }
    array_free(&survey->stretches);
}

static bool find_parents(struct audit *audit, struct error *error)
{
    SCOPED(search_free) struct search search = {0};
    if (!search_init_for_naming(&search, audit->interpreter, audit->tree, error))
        return false;
    search.threads = audit->work->threads;
    search_to_end(&search);
    array_move(&audit->parent, &search.parent);
    return true;
}

static bool count_referrers(struct audit *audit, struct error *error)
{
    const struct graph *graph = &audit->heap->graph;
    uint32_t node_count = graph_node_count(graph);
    if (!array_resize(&audit->referrers, node_count, error))
        return false;
    const struct strengths *strength = &audit->tree->strength;
    const uint8_t *traits = audit->traits.at;
    const uint32_t *targets = graph->targets.at;
    uint8_t *referrers = audit->referrers.at;
    size_t edge_count = graph->targets.count;
    /* The edges of a run of nodes that count are one run too. */
    for (size_t node = 0; node < node_count; node++) {
        size_t edge = graph_first_edge(graph, node);
        while (node < node_count && strength_of(strength, node) != UNREACHABLE &&
               traits[node] != TRAIT_STRING)
            node++;
        for (size_t end = graph_first_edge(graph, node); edge < end; edge++) {
            __builtin_prefetch(&referrers[targets[MIN(edge + EDGES_AHEAD, edge_count - 1)]], 1);
            uint8_t *count = &referrers[targets[edge]];
            *count = (uint8_t)(*count + (*count < MANY_REFERRERS));
        }
    }
    return true;
}

static bool read_string(struct audit *audit, struct inspector *inspector, struct stretch *stretch,
                        uint32_t node, uint64_t *candidate, struct error *error)
{
    const struct heap *heap = audit->heap;
    if (heap->reader->text_place) {
        *candidate = pair_key(heap->reader->text_place(heap, node), node);
        return true;
    }
    struct string_parts parts = audit->rules->string_parts(inspector, node);
    *candidate = pair_key(parts.array, node);
    if (parts.wide)
        bitset_add(&audit->wide_strings, node);
    return !parts.sliced ||
           array_push(&stretch->slices, error, (struct slice){node, parts.first, parts.count});
}

static uint64_t spare_bytes(const struct heap *heap, struct slots slots, uint64_t slots_needed)
{
    struct array_layout layout = heap->totals.arrays;
    if (slots.array == NONE || !layout.alignment)
        return 0;
    uint64_t size = heap_shallow_size(heap, slots.array);
    uint64_t needed = round_up(layout.header + slots_needed * slots.width, layout.alignment);
    return size > needed ? size - needed : 0;
}

static bool read_collection(const struct audit *audit, struct interpreter *interpreter,
                            struct stretch *stretch, uint32_t node, struct error *error)
{
    const struct waste_class *class = audit_class(audit, node);
    struct occupancy occupancy = audit->rules->measure(interpreter, node, class);
    uint64_t spare = spare_bytes(audit->heap, occupancy.store, occupancy.needed) +
                     spare_bytes(audit->heap, occupancy.values, occupancy.needed);
    struct slack slack = {node, spare ? occupancy.store.array : NONE, spare & INT64_MAX,
                          occupancy.fill == FILL_EMPTY && class->only_stores};
    stretch->contradictory |= occupancy.fill == FILL_CONTRADICTORY;
    return (!spare && !slack.empty) || array_push(&stretch->slacks, error, slack);
}

static bool run_task(void *context, unsigned worker, size_t index, struct error *error)
{
    struct survey *survey = context;
    struct audit *audit = survey->audit;
    if (index < GRAPH_TASKS)
        return index == TASK_SEARCH ? find_parents(audit, error) : count_referrers(audit, error);

    struct interpreter *interpreter = &audit->auditors.at[worker].interpreter;
    struct stretch *stretch = &survey->stretches.at[index - GRAPH_TASKS];
    size_t begin = (index - GRAPH_TASKS) * TASK_LENGTH;
    size_t end = MIN(begin + TASK_LENGTH, audit->heap->totals.object_count);
    size_t string = stretch->first_string;
    for (uint32_t node = (uint32_t)begin; node < end; node++) {
        enum trait trait = audit_trait(audit, node);
        if (trait == TRAIT_STRING && !read_string(audit, &interpreter->inspector, stretch, node,
                                                  &audit->candidates.at[string++], error))
            return false;
        if (trait == TRAIT_COLLECTION && !read_collection(audit, interpreter, stretch, node, error))
            return false;
    }
    progress_advance(&audit->work->progress, end - begin);
    return inspector_check(&interpreter->inspector, error);
}

bool survey_heap(struct audit *audit, struct error *error)
{
    uint32_t object_count = audit->heap->totals.object_count;
    SCOPED(survey_free) struct survey survey = {.audit = audit};
    progress_begin(&audit->work->progress, "reading strings and collections", object_count);
    if (!array_resize(&survey.stretches, task_count(object_count), error) ||
        !bitset_init(&audit->wide_strings, object_count, error))
        return false;
    size_t strings = 0;
    size_t arrays = 0;
    for (size_t first = 0; first < object_count; first += TASK_LENGTH) {
        survey.stretches.at[first / TASK_LENGTH].first_string = strings;
        for (size_t node = first; node < MIN(first + TASK_LENGTH, object_count); node++) {
            strings += audit->traits.at[node] == TRAIT_STRING;
            arrays += audit->traits.at[node] == TRAIT_ARRAY;
        }
    }
    if (!array_reserve(&audit->candidates, strings + arrays, error) ||
        !array_resize(&audit->candidates, strings, error) ||
        !parallel_for(audit->work->threads, GRAPH_TASKS + survey.stretches.count, run_task, &survey,
                      error))
        return false;
    for (size_t i = 0; i < survey.stretches.count; i++) {
        const struct stretch *stretch = &survey.stretches.at[i];
        audit->contradictory |= stretch->contradictory;
        if (!array_append(&audit->slices, stretch->slices.at, stretch->slices.count, error) ||
            !array_append(&audit->slacks, stretch->slacks.at, stretch->slacks.count, error))
            return false;
    }
    return true;
}
