/* Types, and the names of instance variables.
 *
 * Each class and module is a type. An object with a singleton class has the type of its ordinary
 * class, as Object#class says. What the program cannot see has a type in brackets, such as (iseq).
 */
#include "formats/ruby/reading.h"

#include <inttypes.h>

/* Damage may make a cycle of superclasses or of shapes. */
#define MOST_ANCESTORS 1024
#define MOST_VARIABLES 512

/* How many variables a reference may be said to be one of. */
#define MOST_CANDIDATES 3

uint32_t ruby_module_of(const struct ruby_state *state, uint32_t node)
{
    size_t row = FIRST_ROW(state->modules, struct ruby_module, node, node);
    return row < state->modules.count && state->modules.at[row].node == node ? (uint32_t)row : NONE;
}

static uint32_t module_at(const struct ruby_state *state, uint64_t address)
{
    return ruby_module_of(state, id_map_get(&state->ids, address));
}

/* Neither an ICLASS nor a singleton class. */
static bool is_ordinary(const struct ruby_reading *reading, uint32_t module)
{
    return !reading->modules.at[module].is_singleton &&
           reading->objects.at[reading->state->modules.at[module].node].kind != RUBY_ICLASS;
}

static uint32_t ordinary_ancestor(const struct ruby_reading *reading, uint32_t module, bool named)
{
    const struct ruby_module *modules = reading->state->modules.at;
    do
        module = modules[module].super;
    while (module != NONE && (!is_ordinary(reading, module) || (named && !modules[module].name)));
    return module;
}

/* So that every chain of superclasses ends, and soon. */
static void cut_long_ancestry(struct ruby_module *modules, uint32_t module)
{
    uint32_t above = module;
    for (unsigned steps = 0; above != NONE && steps < MOST_ANCESTORS; steps++)
        above = modules[above].super;
    if (above != NONE)
        modules[module].super = NONE;
}

/* Before Ruby 3.1 nothing marks a singleton class, but it has the name of the class above it. */
static void link_modules(struct ruby_reading *reading)
{
    struct ruby_state *state = reading->state;
    struct ruby_module *modules = state->modules.at;
    bool any_marked = false;
    for (uint32_t i = 0; i < state->modules.count; i++) {
        modules[i].super = module_at(state, reading->modules.at[i].super_address);
        any_marked |= reading->modules.at[i].is_singleton;
    }
    for (uint32_t i = 0; i < state->modules.count; i++)
        cut_long_ancestry(modules, i);
    for (uint32_t i = 0; !any_marked && i < state->modules.count; i++) {
        uint32_t above = ordinary_ancestor(reading, i, false);
        reading->modules.at[i].is_singleton =
            above != NONE && modules[i].name && modules[above].name == modules[i].name;
    }
}

static bool add_type(struct heap *heap, uint32_t name, uint32_t node, uint32_t *type,
                     struct error *error)
{
    *type = (uint32_t)heap->types.count;
    return array_push(&heap->types, error, (struct type){name, NONE, node, NONE, TYPE_INSTANCE});
}

static bool name_anonymous(struct ruby_reading *reading, uint32_t module, uint32_t *name,
                           struct error *error)
{
    struct heap *heap = reading->heap;
    const struct ruby_module *modules = reading->state->modules.at;
    uint32_t above = ordinary_ancestor(reading, module, true);
    if (reading->objects.at[modules[module].node].kind == RUBY_MODULE || above == NONE)
        return names_intern(&heap->names, "#<Module>", name, error);
    return heap_printf_name(heap, name, error, "#<Class < %s>",
                            heap_name(heap, modules[above].name));
}

static bool add_module_types(struct ruby_reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    struct ruby_module *modules = reading->state->modules.at;
    uint32_t count = (uint32_t)reading->state->modules.count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t name = modules[i].name;
        if (is_ordinary(reading, i) &&
            ((!name && !name_anonymous(reading, i, &name, error)) ||
             !add_type(heap, name, modules[i].node, &modules[i].type, error)))
            return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t above = ordinary_ancestor(reading, i, false);
        uint32_t type = above == NONE ? NONE : modules[above].type;
        if (!is_ordinary(reading, i))
            modules[i].type = type;
        else
            heap->types.at[modules[i].type].super = type;
    }
    return true;
}

/* As Ruby shows them: #<Class:Shop> for a module's, and #<Class:#<Cart>> for another object's. */
static bool name_singletons(struct ruby_reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    struct ruby_module *modules = reading->state->modules.at;
    uint32_t count = (uint32_t)reading->state->modules.count;
    for (uint32_t i = 0; i < count; i++)
        if (reading->modules.at[i].is_singleton && modules[i].type != NONE &&
            !heap_printf_name(heap, &modules[i].name, error, "#<Class:#<%s>>",
                              heap_type_name(heap, modules[i].type)))
            return false;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t own =
            module_at(reading->state, reading->objects.at[modules[i].node].class_address);
        if (is_ordinary(reading, i) && own != NONE && reading->modules.at[own].is_singleton &&
            !heap_printf_name(heap, &modules[own].name, error, "#<Class:%s>",
                              heap_type_name(heap, modules[i].type)))
            return false;
    }
    return true;
}

struct typing {
    struct ruby_reading *reading;
    struct map type_by_class;  /* by address */
    struct map internal_types; /* by pair_key(kind, label) */
    struct map type_by_name;   /* of those that have no class object */
    struct text text;
};

static void typing_free(struct typing *typing)
{
    map_free(&typing->type_by_class);
    map_free(&typing->internal_types);
    map_free(&typing->type_by_name);
    text_free(&typing->text);
}

static bool require_type(struct typing *typing, uint32_t name, uint32_t *type, struct error *error)
{
    *type = map_get(&typing->type_by_name, name);
    return *type != NONE || (add_type(typing->reading->heap, name, NONE, type, error) &&
                             map_put(&typing->type_by_name, name, *type, error));
}

static const char *const BUILT_IN_CLASSES[RUBY_OTHER + 1] = {
    [RUBY_STRING] = "String", [RUBY_ARRAY] = "Array",   [RUBY_HASH] = "Hash",
    [RUBY_CLASS] = "Class",   [RUBY_MODULE] = "Module", [RUBY_SYMBOL] = "Symbol",
    [RUBY_FLOAT] = "Float"};

static bool find_internal_type(struct typing *typing, const struct listed_object *object,
                               uint32_t *type, struct error *error)
{
    struct heap *heap = typing->reading->heap;
    uint64_t key = pair_key(object->kind, object->label);
    const char *built_in = BUILT_IN_CLASSES[object->kind];
    uint32_t name = 0;
    *type = map_get(&typing->internal_types, key);
    if (*type != NONE)
        return true;
    bool named =
        object->label ? heap_printf_name(heap, &name, error, "(%s)", heap_name(heap, object->label))
        : object->kind == RUBY_ICLASS
            ? names_intern(&heap->names, "(iclass)", &name, error)
            : heap_printf_name(heap, &name, error, "(hidden %s)", built_in ? built_in : "Object");
    return named && require_type(typing, name, type, error) &&
           map_put(&typing->internal_types, key, *type, error);
}

/* A cut dump may lack an object's class, though it still tells a string from an array. */
static bool find_class(struct typing *typing, const struct listed_object *object, uint32_t *type,
                       struct error *error)
{
    const struct ruby_state *state = typing->reading->state;
    struct heap *heap = typing->reading->heap;
    uint64_t address = object->class_address;
    *type = map_get(&typing->type_by_class, address);
    if (LIKELY(*type != NONE))
        return true;
    uint32_t module = module_at(state, address);
    *type = module == NONE ? NONE : state->modules.at[module].type;
    if (*type == NONE) {
        const char *built_in = BUILT_IN_CLASSES[object->kind];
        uint32_t name = 0;
        if (!(built_in ? names_intern(&heap->names, built_in, &name, error)
                       : heap_printf_name(heap, &name, error, "#<Class:0x%" PRIx64 ">", address)) ||
            !require_type(typing, name, type, error))
            return false;
    }
    return map_put(&typing->type_by_class, address, *type, error);
}

/* The "class" of an IMEMO or an ICLASS is only the word where a class would be. The interpreter's
 * own tables are of class Object, so the name of their structure says more. */
static bool find_type(struct typing *typing, const struct listed_object *object, uint32_t *type,
                      struct error *error)
{
    if (!object->class_address || object->kind == RUBY_IMEMO || object->kind == RUBY_ICLASS)
        return find_internal_type(typing, object, type, error);
    return find_class(typing, object, type, error) &&
           (!object->label || strcmp(heap_type_name(typing->reading->heap, *type), "Object") != 0 ||
            find_internal_type(typing, object, type, error));
}

/* The last that was set comes first. 0 if the dump lacks one of the shapes. */
static size_t list_variables(const struct ruby_reading *reading, uint32_t id,
                             uint32_t names[MOST_VARIABLES])
{
    size_t count = 0;
    for (unsigned steps = 0; steps < MOST_VARIABLES; steps++) {
        uint32_t row = map_get(&reading->shape_by_id, id);
        if (row == NONE)
            return 0;
        if (reading->shapes.at[row].name)
            names[count++] = reading->shapes.at[row].name;
        id = reading->shapes.at[row].parent;
        if (id == NONE)
            return count;
    }
    return 0;
}

/* Variables are marked in order, but those that hold no object are left out. With two references
 * and the variables @id, @name and @items, the second reference is "(@name or @items)". */
static bool name_variables(struct typing *typing, const struct listed_object *object,
                           struct error *error)
{
    struct ruby_state *state = typing->reading->state;
    struct heap *heap = typing->reading->heap;
    uint64_t key = pair_key(object->shape, object->references);
    if (object->shape == NONE || object->references - 1 >= MOST_VARIABLES ||
        map_get(&state->variables_by_shape, key) != NONE)
        return true;
    uint32_t names[MOST_VARIABLES] = {0};
    size_t count = list_variables(typing->reading, object->shape, names);
    size_t candidates = count >= object->references ? count - object->references + 1 : 0;
    if (!map_put(&state->variables_by_shape, key, (uint32_t)state->variables.count, error))
        return false;
    for (size_t i = 0; i < object->references; i++) {
        uint32_t name = 0;
        text_clear(&typing->text);
        for (size_t j = 0; candidates <= MOST_CANDIDATES && j < candidates; j++)
            text_printf(&typing->text, "%s%s%s",
                        j                ? " or "
                        : candidates > 1 ? "("
                                         : "",
                        heap_name(heap, names[count - 1 - i - j]),
                        j && j == candidates - 1 ? ")" : "");
        if (!text_check(&typing->text, error) ||
            !names_intern(&heap->names, text_string(&typing->text), &name, error) ||
            !array_push(&state->variables, error, name))
            return false;
    }
    return true;
}

bool ruby_find_types(struct ruby_reading *reading, struct error *error)
{
    SCOPED(typing_free) struct typing typing = {.reading = reading};
    link_modules(reading);
    if (!add_module_types(reading, error) || !name_singletons(reading, error))
        return false;
    for (size_t node = 0; node < reading->objects.count; node++) {
        const struct listed_object *object = &reading->objects.at[node];
        uint32_t type = 0;
        uint32_t shape = 0;
        if (!find_type(&typing, object, &type, error) ||
            !builder_find_shape(&reading->builder, type, object->size, &shape, error) ||
            !builder_add_object(&reading->builder, shape, error) ||
            !name_variables(&typing, object, error))
            return false;
    }
    return true;
}
