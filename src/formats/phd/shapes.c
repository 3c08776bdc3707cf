/* Each object's type and size. Types are made up for classes that objects need and the dump
 * lacks: newer JVMs write the classes last, so a cut loses them first. */
#include "formats/phd/reading.h"

#include <inttypes.h>

#define ALIGNMENT 8
#define SMALLEST_OBJECT 16
#define LARGEST_GUESSED_SIZE (4 * KIB)

struct shaper {
    struct phd_reading *reading;
    struct map type_by_name; /* see name_key */
    uint32_t primitive_types[PHD_PRIMITIVE_TYPES];
    uint32_t class_type;
};

static void shaper_free(struct shaper *shaper)
{
    map_free(&shaper->type_by_name);
}

static uint64_t padded(uint64_t size)
{
    return MAX(round_up(size, ALIGNMENT), SMALLEST_OBJECT);
}

/* Classes of one name differ in their loader, which is a class's first reference where the dump
 * has it. With `like` NONE, the key stands for any class of the name. */
static uint64_t name_key(const struct phd_reading *reading, uint32_t name, uint32_t like)
{
    uint64_t loader = like == NONE ? 0 : reading->facts.at[like].first_reference;
    return pair_key(name, loader ? id_map_get(&reading->state->ids, loader) : NONE);
}

static bool index_names(struct shaper *shaper, struct error *error)
{
    const struct phd_reading *reading = shaper->reading;
    for (uint32_t type = (uint32_t)reading->heap->types.count; type-- > 0;) {
        uint32_t name = reading->heap->types.at[type].name;
        if (!map_put(&shaper->type_by_name, name_key(reading, name, type), type, error) ||
            !map_put(&shaper->type_by_name, name_key(reading, name, NONE), type, error))
            return false;
    }
    return true;
}

static bool require_type(struct shaper *shaper, uint32_t name, uint32_t like, uint32_t *type,
                         struct error *error)
{
    struct phd_reading *reading = shaper->reading;
    *type = map_get(&shaper->type_by_name, name_key(reading, name, like));
    if (*type == NONE)
        *type = map_get(&shaper->type_by_name, name_key(reading, name, NONE));
    if (*type != NONE)
        return true;
    *type = (uint32_t)reading->heap->types.count;
    return phd_add_type(reading, name, NONE, (struct phd_class_facts){0}, error);
}

static bool require_basic_types(struct shaper *shaper, struct error *error)
{
    static const char *const ARRAY_NAMES[PHD_PRIMITIVE_TYPES] = {
        "boolean[]", "char[]", "float[]", "double[]", "byte[]", "short[]", "int[]", "long[]"};
    struct heap *heap = shaper->reading->heap;
    uint32_t name = 0;
    for (size_t i = 0; i < PHD_PRIMITIVE_TYPES; i++) {
        if (!names_intern(&heap->names, ARRAY_NAMES[i], &name, error) ||
            !require_type(shaper, name, NONE, &shaper->primitive_types[i], error))
            return false;
        heap->types.at[shaper->primitive_types[i]].kind = TYPE_PRIMITIVE_ARRAY;
    }
    return names_intern(&heap->names, "java.lang.Class", &name, error) &&
           require_type(shaper, name, NONE, &shaper->class_type, error);
}

static bool type_at(struct phd_reading *reading, uint64_t address, uint32_t *type,
                    struct error *error)
{
    *type = map_get(&reading->state->type_by_address, address);
    if (LIKELY(*type != NONE))
        return true;
    uint32_t name = 0;
    *type = (uint32_t)reading->heap->types.count;
    reading->lost_classes++;
    return heap_printf_name(reading->heap, &name, error, "(unknown class 0x%" PRIx64 ")",
                            address) &&
           map_put(&reading->state->type_by_address, address, *type, error) &&
           phd_add_type(reading, name, NONE, (struct phd_class_facts){0}, error);
}

static bool array_type_of(struct shaper *shaper, uint32_t element, uint32_t *type,
                          struct error *error)
{
    struct heap *heap = shaper->reading->heap;
    struct phd_state *state = shaper->reading->state;
    *type = state->classes.at[element].array_type;
    if (LIKELY(*type != NONE))
        return true;
    uint32_t name = 0;
    if (!heap_printf_name(heap, &name, error, "%s[]", heap_type_name(heap, element)) ||
        !require_type(shaper, name, element, type, error))
        return false;
    state->classes.at[element].array_type = *type;
    return true;
}

static bool instance_shape(struct phd_reading *reading, uint32_t type, uint64_t address,
                           uint32_t *shape, struct error *error)
{
    struct heap *heap = reading->heap;
    struct phd_class_facts *facts = &reading->facts.at[type];
    if (UNLIKELY(facts->shape == NONE)) {
        facts->shape = (uint32_t)heap->shapes.count;
        if (!array_push(&heap->shapes, error,
                        (struct shape){.size = padded(facts->instance_size), .type = type}))
            return false;
    }
    *shape = facts->shape;
    /* A lost class's instances are as large as the least room that any of them has. */
    if (UNLIKELY(heap->types.at[type].node == NONE)) {
        uint64_t reach = facts->instance_size ? facts->instance_size : LARGEST_GUESSED_SIZE;
        uint64_t room = id_map_gap(&reading->state->ids, address, reach);
        facts->instance_size = room ? room : facts->instance_size;
        heap->shapes.at[*shape].size = padded(facts->instance_size);
    }
    return true;
}

static bool array_shape(struct shaper *shaper, uint32_t type, const struct phd_record *record,
                        unsigned element_size, uint32_t *shape, struct error *error)
{
    uint64_t size =
        padded(record->size ? record->size
                            : shaper->reading->array_header + record->length * element_size);
    return builder_find_shape(&shaper->reading->builder, type, size, shape, error);
}

static bool shape_of(struct shaper *shaper, const struct phd_record *record, uint32_t *shape,
                     struct error *error)
{
    struct phd_reading *reading = shaper->reading;
    uint32_t type = NONE;
    if (record->kind == PHD_PRIMITIVE_ARRAY)
        return array_shape(shaper, shaper->primitive_types[record->primitive], record,
                           phd_primitive_size(record->primitive), shape, error);
    if (record->kind == PHD_CLASS)
        return instance_shape(reading, shaper->class_type, record->address, shape, error);
    if (!type_at(reading, record->class_address, &type, error))
        return false;
    if (record->kind == PHD_OBJECT_ARRAY)
        return array_type_of(shaper, type, &type, error) &&
               array_shape(shaper, type, record, reading->reference_size, shape, error);
    return instance_shape(reading, type, record->address, shape, error);
}

bool phd_find_shapes(struct phd_reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    SCOPED(shaper_free) struct shaper shaper = {.reading = reading};
    if (!index_names(&shaper, error) || !require_basic_types(&shaper, error) ||
        !array_reserve(&heap->shape_of, heap->totals.object_count, error))
        return false;
    heap->totals.arrays.reference_size = reading->reference_size;
    phd_rewind(reading, "sizing objects");
    for (uint32_t node = 0; node < heap->totals.object_count; node++) {
        struct phd_record record;
        uint32_t shape = 0;
        phd_show_progress(reading, node, node);
        if (!phd_begin_record(&reading->decoder, &record) ||
            !phd_end_record(&reading->decoder, &record) ||
            !shape_of(&shaper, &record, &shape, error) ||
            !builder_add_object(&reading->builder, shape, error))
            return false;
    }
    return true;
}
