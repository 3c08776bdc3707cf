/* Finding the objects that a detector reads, on a suspect's path or in what it retains. */
#include "languages/java/causes/detectors.h"

#include <string.h>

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
