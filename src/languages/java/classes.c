/* Telling what a class is from its name and its superclasses' names. */
#include "languages/java/java.h"

#include <string.h>

static const struct {
    const char *name;
    enum role role;
} ANCESTORS[] = {
    {"java.lang.Class", ROLE_CLASS},
    {"java.lang.ClassLoader", ROLE_LOADER},
    {"java.lang.Thread", ROLE_STACK},
    {"java.lang.String", ROLE_DATA},
    {"java.lang.AbstractStringBuilder", ROLE_DATA},
};

bool java_is_runtime_class(const char *class_name)
{
    static const char *const PACKAGES[] = {"java.",        "javax.",   "jdk.",
                                           "sun.",         "com.sun.", "android.",
                                           "com.android.", "dalvik.",  "libcore."};
    static const char *const PRIMITIVES[] = {"boolean", "byte",  "char",   "short", "int",
                                             "long",    "float", "double", "void"};
    for (size_t i = 0; i < COUNT_OF(PACKAGES); i++)
        if (starts_with(class_name, PACKAGES[i]))
            return true;
    /* Alone or as an array. OpenJ9 and ART list the primitive types as classes. */
    for (size_t i = 0; i < COUNT_OF(PRIMITIVES); i++)
        if (starts_with(class_name, PRIMITIVES[i]) &&
            strchr("[", class_name[strlen(PRIMITIVES[i])]))
            return true;
    return false;
}

const char *java_short_name(const char *class_name)
{
    const char *dot = strrchr(class_name, '.');
    return dot ? dot + 1 : class_name;
}

bool java_extends(const struct heap *heap, uint32_t type, const char *class_name)
{
    for (; type != NONE; type = heap->types.at[type].super)
        if (strcmp(heap_type_name(heap, type), class_name) == 0)
            return true;
    return false;
}

bool java_is_a(const struct heap *heap, uint32_t node, const char *class_name)
{
    return node < UNRECORDED && strcmp(heap_class_name(heap, node), class_name) == 0;
}

enum role java_role_of(const struct heap *heap, uint32_t type)
{
    if (heap->types.at[type].kind == TYPE_PRIMITIVE_ARRAY)
        return ROLE_DATA;
    for (size_t i = 0; i < COUNT_OF(ANCESTORS); i++)
        if (java_extends(heap, type, ANCESTORS[i].name))
            return ANCESTORS[i].role;
    return java_collection_role(heap, type);
}

unsigned java_box_width(const char *class_name, size_t length)
{
    static const struct {
        const char *name;
        uint32_t width;
    } BOXES[] = {
        {"java.lang.Boolean", 1}, {"java.lang.Byte", 1},    {"java.lang.Character", 2},
        {"java.lang.Short", 2},   {"java.lang.Integer", 4}, {"java.lang.Float", 4},
        {"java.lang.Long", 8},    {"java.lang.Double", 8},
    };
    for (size_t i = 0; i < COUNT_OF(BOXES); i++)
        if (strncmp(class_name, BOXES[i].name, length) == 0 && !BOXES[i].name[length])
            return BOXES[i].width;
    return 0;
}

bool java_find_instances(const struct heap *heap, const struct strengths *strength,
                         const char *class_name, u32_array *nodes, struct error *error)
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
        if (strength_of(strength, node) == STRONG && !array_push(nodes, error, node))
            return false;
    }
    return true;
}
