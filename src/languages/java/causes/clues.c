/* What several detectors look for. */
#include "languages/java/causes/detectors.h"

#include <string.h>

const struct detector JAVA_DETECTORS[] = {
    {NULL, explain_weak_map},       {split_thread_locals, explain_thread_local},
    {NULL, explain_executor},       {find_waiting_threads, NULL},
    {find_finalizer_backlog, NULL}, {NULL, explain_direct_buffers},
    {find_stale_loaders, NULL},     {find_destroyed_activities, NULL},
    {find_watched_objects, NULL},   {0},
};

const struct step *step_through(const struct heap *heap, const struct path *path,
                                const char *class_name, const char *field)
{
    for (const struct step *step = path->steps + path->length; step-- > path->steps;)
        if (step->via.kind == FIELD_INSTANCE && strcmp(step->via.name, field) == 0 &&
            strcmp(heap_type_name(heap, step->via.declared_in), class_name) == 0)
            return step;
    return NULL;
}

uint32_t position_of_bulk(const struct namer *namer, const struct suspect *suspect,
                          const char *class_name)
{
    const struct tree *tree = namer->tree;
    const u32_array *members = &suspect->accumulation.members;
    uint32_t position = members->at[members->count / 2];
    uint64_t half = tree_retained(tree, position) / 2;
    for (unsigned depth = 0;
         depth < MOST_WRAPPERS && position != NONE && tree_retained(tree, position) >= half;
         depth++) {
        if (java_extends(namer->heap, tree_type_at(tree, namer->heap, position), class_name))
            return position;
        /* Only a wrapper is looked through, and it has few objects of its own. */
        enum role role = role_of_node(namer->interpreter, tree->node.at[position]);
        if (role != ROLE_COLLECTION && role != ROLE_STACK)
            break;
        position = tree_heaviest_child(tree, position, UINT16_MAX);
    }
    return NONE;
}

bool java_find_instances(const struct heap *heap, const uint8_t *strength, const char *class_name,
                         u32_array *nodes, struct error *error)
{
    SCOPED_ARRAY bitset types = {0};
    SCOPED_ARRAY u8_array wanted = {0}; /* by shape */
    if (!bitset_init(&types, heap->types.count, error) ||
        !array_resize(&wanted, heap->shapes.count, error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++)
        if (java_extends(heap, type, class_name))
            bitset_add(&types, type);
    uint64_t left = 0;
    for (size_t shape = 0; shape < heap->shapes.count; shape++) {
        wanted.at[shape] =
            heap->shapes.at[shape].count && bitset_has(&types, heap->shapes.at[shape].type);
        left += wanted.at[shape] ? heap->shapes.at[shape].count : 0;
    }
    for (uint32_t node = 0; left && node < heap->totals.object_count; node++) {
        if (LIKELY(!wanted.at[heap_shape_of(heap, node)]))
            continue;
        left--;
        if (strength[node] == STRONG && !array_push(nodes, error, node))
            return false;
    }
    return true;
}

bool name_certain_suspect(struct namer *namer, struct suspects *suspects, u32_array *positions,
                          const struct cause *cause, struct suspect *suspect)
{
    keep_outermost(namer->tree, positions);
    struct accumulation accumulation = {.kind = ACCUMULATES_NOTHING};
    if (!suspects_disclaim(namer, suspects, positions))
        return false;
    array_move(&accumulation.members, positions);
    bool named = name_accumulation(namer, &accumulation, suspect);
    array_free(&accumulation.members);
    suspect->cause = cause;
    suspect->certain = suspect->holders_known = true;
    return named;
}
