/* Julia writes V8's format with a node type for each of its own types, of which there are many
 * thousands. Julia 1.12 keeps only the lowest byte of a node's type, so the number alone would
 * give most objects another's class. An ordinary object's name is its type's, which settles it. */
#include "formats/v8/reading.h"

#include <string.h>

/* The types whose nodes have names of their own. Those without a class here go by their names. */
static const struct {
    const char *type;
    const char *class_name;
} NAMED_TYPES[] = {
    {"String", "(string)"},        {"jl_sym_t", "Symbol"}, {"jl_module_t", "Module"},
    {"jl_datatype_t", "DataType"}, {"jl_svec_t", NULL},    {"jl_array_t", NULL},
    {"jl_task_t", NULL},
};

static bool has_number(uint32_t type, uint32_t written)
{
    return type != NONE && (type == written || (uint8_t)type == written);
}

bool v8_translate_julia(struct v8_reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    SCOPED(map_free) struct map type_by_name = {0};
    for (uint32_t i = 0; i < reading->node_types.count; i++) {
        const char *name = heap_name(heap, reading->node_types.at[i].name);
        if (!map_put(&type_by_name, hash_string(name), i, error))
            return false;
    }
    uint32_t named[COUNT_OF(NAMED_TYPES)];
    for (size_t i = 0; i < COUNT_OF(NAMED_TYPES); i++) {
        named[i] = map_get(&type_by_name, hash_string(NAMED_TYPES[i].type));
        if (named[i] != NONE && NAMED_TYPES[i].class_name &&
            !names_intern(&heap->names, NAMED_TYPES[i].class_name,
                          &reading->node_types.at[named[i]].class_name, error))
            return false;
    }
    for (uint32_t node = 0; node < reading->nodes.rows; node++) {
        uint32_t *type = &reading->types.at[node];
        uint8_t *kind = &reading->node_kinds.at[node];
        uint32_t by_name = map_get(&type_by_name, hash_string(node_name(reading, node)));
        /* A type's own object has its name too, but not its number. */
        if (has_number(by_name, *type) && reading->node_types.at[by_name].kind == NODE_OTHER) {
            *kind = NODE_OBJECT;
            continue;
        }
        for (size_t i = 0; i < COUNT_OF(NAMED_TYPES); i++)
            if (has_number(named[i], *type)) {
                *type = named[i];
                *kind = (uint8_t)(NAMED_TYPES[i].class_name ? kind_of_node_type(reading, *type)
                                                            : NODE_OBJECT);
                break;
            }
    }
    return true;
}
