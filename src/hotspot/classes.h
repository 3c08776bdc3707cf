/* The classes that a JVM has loaded, their fields, and the loader data that keeps each alive. */
#pragma once

#include "hotspot/hprof_tags.h"
#include "hotspot/scratch.h"
#include "hotspot/vm.h"

/* The JDK's classes that need more than their fields. A subclass has its superclass's role. */
enum class_role {
    ROLE_PLAIN,
    ROLE_MIRROR, /* java.lang.Class */
    ROLE_LOADER,
    ROLE_REFERENCE,
    ROLE_VIRTUAL_THREAD,
};

struct vm_field {
    uint64_t name; /* a symbol's address */
    uint32_t offset;
    uint8_t type; /* an enum basic_type */
    bool is_static;
    bool is_injected; /* by the JVM; a dump leaves it out */
};

struct field_place {
    uint32_t offset;
    uint32_t type;
};

struct vm_class {
    uint64_t klass, mirror, name;
    uint32_t super;       /* or NONE */
    uint32_t loader_data; /* an index */
    uint32_t size;        /* of an instance, or of an array's header */
    uint8_t element_type; /* an enum basic_type; 0 unless it is an array */
    uint8_t element_shift;
    uint8_t role;
    bool is_reached; /* by marking */
    uint32_t first_field, field_count;

    /* For a class with instances, from `class_plan`. Both lists are in `places`. */
    bool is_planned;
    uint32_t first_dumped, dumped_count, dumped_bytes; /* in a dump's order */
    uint32_t first_reference, reference_count;
};

struct loader_data {
    uint64_t loader;
    uint32_t first_class, class_count;
    bool is_hidden; /* it has one hidden class, which lives by itself and not by the loader */
};

struct vm_classes {
    struct hotspot *vm;
    LIST(struct vm_class) all;
    LIST(struct vm_field) fields;
    LIST(struct field_place) places;
    LIST(struct loader_data) loader_data;
    struct lookup by_klass;
    struct lookup data_by_loader;
    uint64_t mirror_klass_offset;
};

/* Also checks the layout against objects whose values are known. */
bool vm_classes_read(struct vm_classes *classes, struct hotspot *vm);
void vm_classes_free(struct vm_classes *classes);

bool class_plan(struct vm_classes *classes, struct vm_class *class);

HOT_INLINE struct vm_class *class_with_klass(const struct vm_classes *classes, uint64_t klass)
{
    uint32_t index = lookup_get(&classes->by_klass, klass);
    return index == NONE ? NULL : &classes->all.at[index];
}

/* NULL unless the address is in the heap, and has the header of an object of a loaded class. */
HOT_INLINE struct vm_class *class_of(const struct vm_classes *classes, uint64_t object)
{
    return is_in_heap(classes->vm, object)
               ? class_with_klass(classes, klass_of(classes->vm, object))
               : NULL;
}

/* The class that a java.lang.Class stands for; NULL for a primitive type. */
struct vm_class *class_mirrored_by(const struct vm_classes *classes, uint64_t mirror);

/* Of the boot loader. NULL if it is not loaded. */
const struct vm_class *boot_class(const struct vm_classes *classes, const char *name);

/* One that the class declares, which may be NULL. 0 if there is none. */
uint32_t field_offset(const struct vm_classes *classes, const struct vm_class *class,
                      const char *name);

/* The array in which the JVM keeps the objects that a class's constant pool has resolved, or 0. */
uint64_t resolved_references(const struct vm_classes *classes, const struct vm_class *class);

static inline uint64_t array_length(const struct hotspot *vm, uint64_t array)
{
    return peek_u32(&vm->memory, array + vm->length_offset);
}

/* As the heap has it. A class's statics and a stack chunk's frames are not counted. */
static inline uint64_t object_size(const struct hotspot *vm, const struct vm_class *class,
                                   uint64_t object)
{
    return class->element_type
               ? round_up(class->size + (array_length(vm, object) << class->element_shift),
                          vm->alignment)
               : class->size;
}
