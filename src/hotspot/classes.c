#include "hotspot/classes.h"

#define ACCESS_STATIC 0x0008
#define ACCESS_INJECTED 0x0400 /* before JDK 21 */
#define MOST_FIELDS 66000
#define MOST_VM_SYMBOLS 4096
#define DEEPEST_HIERARCHY 10000
#define STATE_ALLOCATED 0 /* parsed, but not loaded; a redefinition's scratch class stays so */

/* In a field's record from JDK 21. The others each add a number to it. */
enum { HAS_INITIALIZER = 1, IS_INJECTED = 2, HAS_GENERIC_TYPE = 4, HAS_CONTENTION_GROUP = 16 };

/* Before that, a record is six 16-bit numbers, of which the last two are the offset and a tag. */
enum { OLD_ACCESS = 0, OLD_NAME = 2, OLD_SIGNATURE = 4, OLD_OFFSET = 8, OLD_SIZE = 12 };

void vm_classes_free(struct vm_classes *classes)
{
    list_free(&classes->all);
    list_free(&classes->fields);
    list_free(&classes->places);
    list_free(&classes->loader_data);
    list_free(&classes->by_klass.slots);
    list_free(&classes->data_by_loader.slots);
}

static uint8_t type_of_signature(struct symbol signature)
{
    static const char LETTERS[] = "ZCFDBSIJ";
    const char *letter = signature.length && *signature.at ? strchr(LETTERS, *signature.at) : NULL;
    if (letter)
        return (uint8_t)(BASIC_BOOLEAN + (letter - LETTERS));
    return signature.length > 1 && (*signature.at == 'L' || *signature.at == '[') ? BASIC_OBJECT
                                                                                  : 0;
}

/* An injected field's names are among the JVM's own symbols. */
static uint64_t field_symbol(const struct hotspot *vm, uint64_t pool, uint32_t index,
                             bool is_injected)
{
    if (!is_injected)
        return pool_symbol(vm, pool, index);
    return index < MOST_VM_SYMBOLS ? word_at(vm, vm->at.vm_symbols + WORD * index) : 0;
}

/* False if its type makes no sense. */
static bool add_field(struct vm_classes *classes, uint64_t pool, uint32_t name, uint32_t signature,
                      struct vm_field field)
{
    struct hotspot *vm = classes->vm;
    field.name = field_symbol(vm, pool, name, field.is_injected);
    field.type =
        type_of_signature(symbol_at(vm, field_symbol(vm, pool, signature, field.is_injected)));
    return field.type && (list_push(&classes->fields, field) || hotspot_fail_memory(vm));
}

static bool read_field_stream(struct vm_classes *classes, uint64_t klass, uint64_t pool)
{
    const struct hotspot *vm = classes->vm;
    uint64_t at = word_at(vm, klass + vm->at.klass_field_stream) + sizeof(int32_t);
    uint64_t count = take_unsigned(vm, &at);
    count += take_unsigned(vm, &at);
    for (uint64_t i = 0; i < MIN(count, MOST_FIELDS); i++) {
        uint32_t name = take_unsigned(vm, &at);
        uint32_t signature = take_unsigned(vm, &at);
        struct vm_field field = {.offset = take_unsigned(vm, &at)};
        field.is_static = take_unsigned(vm, &at) & ACCESS_STATIC;
        uint32_t flags = take_unsigned(vm, &at);
        field.is_injected = flags & IS_INJECTED;
        for (int more = __builtin_popcount(
                 flags & (HAS_INITIALIZER | HAS_GENERIC_TYPE | HAS_CONTENTION_GROUP));
             more--;)
            take_unsigned(vm, &at);
        if (!add_field(classes, pool, name, signature, field))
            return false;
    }
    return true;
}

/* The injected fields follow the others, and then comes an index for each generic signature. */
static bool read_field_array(struct vm_classes *classes, uint64_t klass, uint64_t pool)
{
    static const unsigned HAS_GENERIC_SIGNATURE = 0x0800;
    const struct memory *memory = &classes->vm->memory;
    uint64_t array = peek_word(memory, klass + classes->vm->at.klass_fields);
    uint64_t at = array + sizeof(int32_t);
    uint64_t end = at + 2 * MIN(peek_u32(memory, array), (OLD_SIZE / 2 + 1) * MOST_FIELDS);
    for (; at + OLD_SIZE <= end; at += OLD_SIZE) {
        unsigned access = peek_u16(memory, at + OLD_ACCESS);
        struct vm_field field = {.offset = peek_u32(memory, at + OLD_OFFSET) >> 2,
                                 .is_static = access & ACCESS_STATIC,
                                 .is_injected = access & ACCESS_INJECTED};
        end -= access & HAS_GENERIC_SIGNATURE ? 2 : 0;
        if (!add_field(classes, pool, peek_u16(memory, at + OLD_NAME),
                       peek_u16(memory, at + OLD_SIGNATURE), field))
            return false;
    }
    return true;
}

/* A layout helper is an instance's size; or for an array, from the top byte down, a tag, the size
 * of its header, the type of its elements and the logarithm of their size. */
static bool read_layout(struct vm_classes *classes, struct vm_class *class)
{
    const struct hotspot *vm = classes->vm;
    uint32_t helper = peek_u32(&vm->memory, class->klass + vm->at.klass_layout);
    if ((int32_t)helper < 0) {
        uint8_t type = (uint8_t)(helper >> 8);
        class->size = helper >> 16 & 0xff;
        class->element_type = primitive_size(type) ? type : BASIC_OBJECT;
        class->element_shift = helper & 7;
        return 1U << class->element_shift == value_size(class->element_type, vm->oop_size) &&
               class->size > vm->length_offset;
    }
    uint64_t pool = word_at(vm, class->klass + vm->at.klass_constants);
    class->size = helper & ~7U;
    if (peek_u8(&vm->memory, class->klass + vm->at.klass_state) == STATE_ALLOCATED ||
        !(vm->at.klass_field_stream ? read_field_stream(classes, class->klass, pool)
                                    : read_field_array(classes, class->klass, pool)))
        return false;
    class->field_count = (uint32_t)(classes->fields.count - class->first_field);
    return class->size;
}

/* A class that is still being loaded has no instances, and is left out. */
static bool add_class(struct vm_classes *classes, uint64_t klass)
{
    struct hotspot *vm = classes->vm;
    struct vm_class class = {.klass = klass,
                             .mirror = handle_at(vm, klass + vm->at.klass_mirror),
                             .name = word_at(vm, klass + vm->at.klass_name),
                             .loader_data = (uint32_t)classes->loader_data.count,
                             .first_field = (uint32_t)classes->fields.count};
    if (!is_in_heap(vm, class.mirror) || !read_layout(classes, &class)) {
        classes->fields.count = class.first_field;
        return !vm->lacks_memory;
    }
    return (lookup_put(&classes->by_klass, klass, classes->all.count) &&
            list_push(&classes->all, class)) ||
           hotspot_fail_memory(vm);
}

static bool add_loader_data(struct vm_classes *classes, uint64_t address)
{
    struct hotspot *vm = classes->vm;
    struct loader_data data = {.loader = handle_at(vm, address + vm->at.loader_data_loader),
                               .first_class = (uint32_t)classes->all.count,
                               .is_hidden =
                                   peek_u8(&vm->memory, address + vm->at.loader_data_is_hidden)};
    for (uint64_t klass = word_at(vm, address + vm->at.loader_data_klasses);
         klass && !class_with_klass(classes, klass); klass = word_at(vm, klass + vm->at.klass_next))
        if (!add_class(classes, klass))
            return false;
    data.class_count = (uint32_t)(classes->all.count - data.first_class);
    return !data.class_count ||
           ((data.is_hidden ||
             lookup_put(&classes->data_by_loader, data.loader, classes->loader_data.count)) &&
            list_push(&classes->loader_data, data)) ||
           hotspot_fail_memory(vm);
}

const struct vm_class *boot_class(const struct vm_classes *classes, const char *name)
{
    for (size_t i = 0; i < classes->loader_data.count; i++) {
        const struct loader_data *data = &classes->loader_data.at[i];
        for (uint32_t k = 0; !data->loader && !data->is_hidden && k < data->class_count; k++)
            if (symbol_is(classes->vm, classes->all.at[data->first_class + k].name, name))
                return &classes->all.at[data->first_class + k];
    }
    return NULL;
}

uint32_t field_offset(const struct vm_classes *classes, const struct vm_class *class,
                      const char *name)
{
    for (uint32_t i = 0; class && i < class->field_count; i++)
        if (symbol_is(classes->vm, classes->fields.at[class->first_field + i].name, name))
            return classes->fields.at[class->first_field + i].offset;
    return 0;
}

struct vm_class *class_mirrored_by(const struct vm_classes *classes, uint64_t mirror)
{
    struct vm_class *class =
        class_with_klass(classes, word_at(classes->vm, mirror + classes->mirror_klass_offset));
    return class && class->mirror == mirror ? class : NULL;
}

uint64_t resolved_references(const struct vm_classes *classes, const struct vm_class *class)
{
    const struct hotspot *vm = classes->vm;
    uint64_t pool = class->element_type ? 0 : word_at(vm, class->klass + vm->at.klass_constants);
    return handle_at(vm, word_at(vm, pool + vm->at.pool_cache) + vm->at.cache_references);
}

static void link_classes(struct vm_classes *classes)
{
    static const char *const ROLES[] = {[ROLE_MIRROR] = "java/lang/Class",
                                        [ROLE_LOADER] = "java/lang/ClassLoader",
                                        [ROLE_REFERENCE] = "java/lang/ref/Reference",
                                        [ROLE_VIRTUAL_THREAD] = "java/lang/VirtualThread"};
    const struct hotspot *vm = classes->vm;
    for (size_t i = 0; i < classes->all.count; i++)
        classes->all.at[i].super = lookup_get(
            &classes->by_klass, word_at(vm, classes->all.at[i].klass + vm->at.klass_super));
    for (size_t role = ROLE_MIRROR; role < COUNT_OF(ROLES); role++) {
        const struct vm_class *class = boot_class(classes, ROLES[role]);
        if (class)
            classes->all.at[class - classes->all.at].role = (uint8_t)role;
    }
}

static uint64_t static_at(const struct vm_classes *classes, const char *class_name,
                          const char *name)
{
    const struct vm_class *class = boot_class(classes, class_name);
    uint32_t offset = field_offset(classes, class, name);
    return offset ? class->mirror + offset : 0;
}

/* Between them these use every kind of offset, the headers, both kinds of pointer and an array. */
static bool agrees_with_known_objects(const struct vm_classes *classes)
{
    static const char DIGITS[] = "0123456789abcdefghijklmnopqrstuvwxyz";
    const struct hotspot *vm = classes->vm;
    const struct vm_class *boolean = boot_class(classes, "java/lang/Boolean");
    uint64_t truth = oop_at(vm, static_at(classes, "java/lang/Boolean", "TRUE"));
    uint64_t digits = oop_at(vm, static_at(classes, "java/lang/Integer", "digits"));
    const struct vm_class *array = class_of(classes, digits);
    return boolean && class_of(classes, truth) == boolean &&
           peek_u8(&vm->memory, truth + field_offset(classes, boolean, "value")) == 1 &&
           class_of(classes, boolean->mirror) == boot_class(classes, "java/lang/Class") &&
           class_mirrored_by(classes, boolean->mirror) == boolean &&
           word_at(vm, static_at(classes, "java/lang/Long", "MAX_VALUE")) == INT64_MAX && array &&
           array_length(vm, digits) == strlen(DIGITS) &&
           peek_u8(&vm->memory,
                   digits + array->size + ((strlen(DIGITS) - 1) << array->element_shift)) == 'z';
}

bool vm_classes_read(struct vm_classes *classes, struct hotspot *vm)
{
    *classes = (struct vm_classes){
        .vm = vm, .mirror_klass_offset = peek_u32(&vm->memory, vm->at.mirror_klass)};
    for (uint64_t data = word_at(vm, vm->at.first_loader_data); data;
         data = word_at(vm, data + vm->at.loader_data_next))
        if (!add_loader_data(classes, data))
            return false;
    link_classes(classes);
    return agrees_with_known_objects(classes) ||
           hotspot_fail(vm, "the JDK's own objects are not where its tables say");
}

/* Adds the instance fields of a class and then of its superclasses, either those that a dump has
 * or all the references. A field outside the object can only be damage, and reads its header. */
static bool add_places(struct vm_classes *classes, struct vm_class *class, bool as_dumped)
{
    const struct vm_class *owner = class;
    for (int depth = 0; depth < DEEPEST_HIERARCHY; depth++) {
        class->role = class->role ? class->role : owner->role;
        for (uint32_t i = 0; i < owner->field_count; i++) {
            const struct vm_field *field = &classes->fields.at[owner->first_field + i];
            bool fits = (uint64_t)field->offset + value_size(field->type, classes->vm->oop_size) <=
                        class->size;
            if (field->is_static || (as_dumped ? field->is_injected : field->type != BASIC_OBJECT))
                continue;
            class->dumped_bytes += as_dumped ? value_size(field->type, WORD) : 0;
            if (!list_push(&classes->places,
                           (struct field_place){fits ? field->offset : 0, field->type}))
                return hotspot_fail_memory(classes->vm);
        }
        if (owner->super == NONE)
            return true;
        if (class->dumped_bytes > 2 * (uint64_t) class->size)
            break;
        owner = &classes->all.at[owner->super];
    }
    return hotspot_fail(classes->vm, "its classes are damaged");
}

bool class_plan(struct vm_classes *classes, struct vm_class *class)
{
    class->is_planned = true;
    class->first_dumped = (uint32_t)classes->places.count;
    if (class->element_type || !add_places(classes, class, true))
        return class->element_type;
    class->first_reference = (uint32_t)classes->places.count;
    class->dumped_count = class->first_reference - class->first_dumped;
    if (!add_places(classes, class, false))
        return false;
    class->reference_count = (uint32_t)classes->places.count - class->first_reference;
    return true;
}
