/* Finding a class's row, and the facts that follow from a row alone: the class's role, what its
 * fields are for, and which of its numbers a redacted copy keeps. */
#include "languages/java/collections/layout.h"

#include <stdio.h>
#include <string.h>

#define LONGEST_NAME 512
#define ENDING 4 /* characters of a package's name, which any shaded copy shares */

static const struct library *const LIBRARIES[] = {
    &JAVA_UTIL,       &JAVA_CONCURRENT, &JAVA_ATOMIC,      &JAVA_LANG,   &SUN_UTIL,
    &SUN_AWT,         &ANDROID_UTIL,    &GUAVA_COLLECT,    &GUAVA_CACHE, &CAFFEINE,
    &SCALA_IMMUTABLE, &SCALA_MUTABLE,   &SCALA_CONCURRENT, &CLOJURE,     &KOTLIN,
    &KOTLIN_BUILDERS, &FASTUTIL,
};

/* An array's class also matches as its elements' does. */
static bool matches(const char *pattern, const char *name)
{
    const char *after_star = NULL;
    const char *retry = NULL;
    while (*name && *name != '[') {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (*pattern == *name || *pattern == '?') {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[*pattern == '*'] || strcmp(pattern, name) == 0;
}

static bool has_witness(const struct heap *heap, const char *name, int package_length,
                        const char *witness)
{
    char wanted[LONGEST_NAME];
    snprintf(wanted, sizeof wanted, "%.*s%s", package_length, name, witness);
    return heap && heap_type_named(heap, wanted) != NONE;
}

enum origin_of_class { ELSEWHERE, ORIGINAL, SHADED };

HOT_INLINE enum origin_of_class origin_in(const struct library *library, const char *name,
                                          size_t package_length)
{
    if (library->has_subpackages)
        for (package_length -= package_length != 0;
             package_length && name[package_length - 1] != '.';)
            package_length--;
    /* Every class and its ancestors are tried in every library, and nearly all fail here. */
    if (package_length < ENDING ||
        memcmp(name + package_length - ENDING, library->package + library->package_length - ENDING,
               ENDING) != 0)
        return ELSEWHERE;
    if (package_length == library->package_length &&
        memcmp(name, library->package, package_length) == 0)
        return ORIGINAL;
    if (!library->shaded || strlen(library->shaded) > package_length)
        return ELSEWHERE;
    return starts_with(name + package_length - strlen(library->shaded), library->shaded)
               ? SHADED
               : ELSEWHERE;
}

/* The first row for a class's name, or the next after `previous`. Without a heap, a class that
 * would need a witness is known only if it is nested, and so has a name that says enough. */
static const struct layout *layout_named(const struct heap *heap, const char *name,
                                         const struct layout *previous)
{
    if (previous)
        return previous[1].name && strcmp(previous->name, previous[1].name) == 0 ? previous + 1
                                                                                 : NULL;
    const char *simple = java_short_name(name);
    for (size_t i = 0; i < COUNT_OF(LIBRARIES); i++) {
        const struct library *library = LIBRARIES[i];
        enum origin_of_class origin = origin_in(library, name, (size_t)(simple - name));
        for (const struct layout *layout = library->layouts; origin && layout->name; layout++) {
            if (!matches(layout->name, simple))
                continue;
            if (origin == ORIGINAL || !library->witness || (!heap && strchr(simple, '$')) ||
                has_witness(heap, name, (int)(simple - name), library->witness))
                return layout;
            break;
        }
    }
    return NULL;
}

static bool in_one_package(const struct heap *heap, uint32_t type, uint32_t other)
{
    const char *name = heap_type_name(heap, type);
    const char *other_name = heap_type_name(heap, other);
    size_t length = (size_t)(java_short_name(name) - name);
    return java_short_name(other_name) == other_name + length &&
           memcmp(name, other_name, length) == 0;
}

bool next_layout(const struct heap *heap, struct layout_search *search)
{
    for (; search->type != NONE; search->type = heap->types.at[search->type].super) {
        const char *name = heap_type_name(heap, search->type);
        if (strcmp(name, "java.lang.Object") == 0)
            break;
        search->layout = layout_named(heap, name, search->layout);
        if (!search->layout)
            continue;
        while (search->base != search->type && !in_one_package(heap, search->base, search->type))
            search->base = heap->types.at[search->base].super;
        return true;
    }
    return false;
}

bool is_named(const char *field_name, const char *names)
{
    if (!names)
        return false;
    const char *mangling = *field_name == 's' ? strstr(field_name, "$$") : NULL;
    field_name = mangling ? mangling + 2 : field_name;
    for (;; names++) {
        const char *at = field_name;
        while (*at && *at == *names) {
            at++;
            names++;
        }
        if (!*at && (!*names || *names == ' '))
            return true;
        while (*names != ' ')
            if (!*names++)
                return false;
    }
}

/* The program's class on one of the JDK's abstract bases keeps its elements in its own fields. */
static bool builds_on_abstract_base(const struct heap *heap, uint32_t type)
{
    while (type != NONE && !java_is_runtime_class(heap_type_name(heap, type)))
        type = heap->types.at[type].super;
    return type != NONE && starts_with(heap_type_name(heap, type), "java.util.Abstract");
}

enum role java_collection_role(const struct heap *heap, uint32_t type)
{
    struct layout_search search = {.type = type, .base = type};
    bool found = next_layout(heap, &search);
    if (found && (search.layout->kind == PART || search.layout->kind == BRANCH))
        return ROLE_PART;
    if (heap->types.at[type].kind == TYPE_OBJECT_ARRAY)
        return ROLE_ARRAY;
    if (!found || search.layout->kind == SLICE || search.layout->kind == OTHER)
        return ROLE_PLAIN;
    bool is_base = !search.layout->walk && starts_with(search.layout->name, "Abstract");
    return is_base && builds_on_abstract_base(heap, type) ? ROLE_PLAIN : ROLE_COLLECTION;
}

enum collection_code java_collection_code_of(const struct heap *heap, uint32_t type)
{
    const char *name = heap_type_name(heap, type);
    struct layout_search search = {.type = type, .base = type};
    if (java_is_runtime_class(name))
        return CODE_OF_COLLECTION;
    if (next_layout(heap, &search) && search.base == type)
        return search.layout->kind == BRANCH ? CODE_OF_BRANCH : CODE_OF_COLLECTION;
    /* A library's base classes have no rows. */
    for (size_t i = 0; i < COUNT_OF(LIBRARIES); i++) {
        enum origin_of_class origin =
            origin_in(LIBRARIES[i], name, (size_t)(java_short_name(name) - name));
        if (origin == ORIGINAL || (origin == SHADED && !LIBRARIES[i]->witness))
            return CODE_OF_COLLECTION;
    }
    return CODE_OF_PROGRAM;
}

bool java_collection_keeps(const char *class_name, const char *field_name)
{
    for (const struct layout *layout = NULL; (layout = layout_named(NULL, class_name, layout));)
        if (is_named(field_name, layout->size) || is_named(field_name, layout->first) ||
            is_named(field_name, layout->end) || is_named(field_name, layout->numbers))
            return true;
    return false;
}

bool java_has_counter(const struct heap *heap, uint32_t type)
{
    struct layout_search search = {.type = type, .base = type};
    const char *size = next_layout(heap, &search) ? search.layout->size : NULL;
    return size && size[strcspn(size, ". ")] == '.';
}
