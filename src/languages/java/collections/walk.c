/* What every walker uses: reading fields, adding entries, and finding a collection's size. */
#include "languages/java/collections/walk.h"
#include "formats/jvm/primitives.h"

#include "heap/redaction.h"

#include <string.h>

/* Of views around views and tries below them. */
#define DEEPEST_WALK 32
#define LONGEST_FIELD_NAME 32

struct reading {
    const struct heap *heap;
    uint32_t base;
    uint32_t accepted; /* the last class found to be no lower than `base` */
    size_t count;
    size_t missing;
    const char *const *names;
    struct field *fields;
};

static bool is_at_or_above_base(struct reading *reading, uint32_t declared_in)
{
    if (reading->base == NONE || declared_in == reading->accepted)
        return true;
    uint32_t type = reading->base;
    while (type != NONE && type != declared_in)
        type = reading->heap->types.at[type].super;
    reading->accepted = type;
    return type != NONE;
}

static bool read_field(void *context, const struct field *field)
{
    struct reading *reading = context;
    if (field->kind != FIELD_INSTANCE)
        return field->kind != FIELD_ELEMENT;
    if (!is_at_or_above_base(reading, field->declared_in))
        return true;
    for (size_t i = 0; i < reading->count; i++) {
        if (!reading->fields[i].name && is_named(field->name, reading->names[i])) {
            reading->fields[i] = *field;
            reading->missing--;
        }
    }
    return reading->missing;
}

void read_fields(struct inspector *inspector, uint32_t node, uint32_t base, size_t count,
                 const char *const names[], struct field fields[])
{
    struct reading reading = {inspector->heap, base, base, count, 0, names, fields};
    for (size_t i = 0; i < count; i++) {
        fields[i] = (struct field){.target = NONE};
        reading.missing += names[i] != NULL;
    }
    if (node < UNRECORDED && reading.missing)
        inspect_fields(inspector, node, read_field, &reading);
}

struct field own_field(struct walk *walk, const struct instance *instance, const char *names)
{
    struct field field;
    read_fields(walk->inquiry->inspector, instance->node, instance->base, 1, &names, &field);
    return field;
}

struct field first_named(struct walk *walk, const struct instance *instance, const char *names)
{
    char name[LONGEST_FIELD_NAME] = "";
    memcpy(name, names, MIN(strcspn(names, ". "), sizeof name - 1));
    return own_field(walk, instance, name);
}

struct field field_of(struct walk *walk, uint32_t node, const char *names)
{
    return own_field(walk, &(struct instance){.node = node, .base = NONE}, names);
}

struct field element_of(struct walk *walk, const struct array_info *array, uint64_t index)
{
    struct field field;
    inspect_element(walk->inquiry->inspector, array, index, &field);
    return field;
}

struct array_info array_of(struct walk *walk, uint32_t node)
{
    struct array_info array;
    inspect_array(walk->inquiry->inspector, node, &array);
    return array;
}

bool class_ends_with(const struct walk *walk, uint32_t node, const char *ending)
{
    return node < UNRECORDED &&
           ends_with(heap_class_name(walk->inquiry->inspector->heap, node), ending);
}

struct field unmask(struct walk *walk, struct field field, const char *class_name,
                    const char *marker)
{
    struct inspector *inspector = walk->inquiry->inspector;
    if (field.target >= UNRECORDED)
        return field;
    const char *name = heap_class_name(inspector->heap, field.target);
    bool may_be = strcmp(name, "java.lang.Object") == 0 || starts_with(name, class_name);
    return may_be && java_static(inspector, class_name, marker) == field.target
               ? (struct field){.target = NONE}
               : field;
}

bool has_data(struct walk *walk)
{
    return !JAVA_REDACTION.was_applied(walk->inquiry->inspector);
}

bool needs_data(struct walk *walk)
{
    walk->inquiry->unsure |= !has_data(walk);
    return !walk->inquiry->unsure;
}

bool is_over(const struct walk *walk)
{
    const struct inquiry *inquiry = walk->inquiry;
    return walk->entries->more || walk->ended || inquiry->unsure || inquiry->inspector->failed ||
           !inquiry->steps_left;
}

bool take_step(struct walk *walk)
{
    return !is_over(walk) && walk->inquiry->steps_left--;
}

uint64_t skip(struct walk *walk, uint64_t count)
{
    return walk->filtered ? 0 : entries_skip(walk->entries, count);
}

uint64_t room_for(const struct walk *walk, uint64_t count)
{
    uint64_t room = walk->entries->most - walk->entries->list.count;
    return walk->filtered || count <= room ? count : room + 1;
}

void add(struct walk *walk, struct entry entry)
{
    if (skip(walk, 1))
        return;
    if (walk->map)
        walk->map(walk, entry);
    else
        entries_append(walk->entries, entry);
}

void add_pair(struct walk *walk, struct field key, struct field value)
{
    add(walk, make_entry(key, value));
}

void add_element(struct walk *walk, struct field element)
{
    add_pair(walk, (struct field){.target = NONE}, element);
}

struct walk inner_walk(struct walk *outer, mapper *map, bool filters)
{
    return (struct walk){.inquiry = outer->inquiry,
                         .entries = outer->entries,
                         .outer = outer,
                         .map = map,
                         .depth = outer->depth,
                         .filtered = outer->filtered || filters,
                         .shifted = outer->shifted};
}

bool open_instance(struct walk *walk, uint32_t node, struct instance *instance)
{
    struct inspector *inspector = walk->inquiry->inspector;
    const struct heap *heap = inspector->heap;
    if (!heap_is_object(heap, node) ||
        heap->types.at[heap_type_of(heap, node)].kind != TYPE_INSTANCE)
        return false;
    uint32_t type = heap_type_of(heap, node);
    for (struct layout_search search = {.type = type, .base = type}; next_layout(heap, &search);) {
        const struct layout *layout = search.layout;
        const char *const names[] = {layout->store, layout->value, layout->first,
                                     layout->end,   layout->size,  layout->only_with};
        struct field fields[COUNT_OF(names)];
        read_fields(inspector, node, search.base, COUNT_OF(names), names, fields);
        *instance = (struct instance){layout,    node,      search.base, fields[0],
                                      fields[1], fields[2], fields[3],   fields[4]};
        if ((!layout->store || fields[0].name) && (!layout->only_with || fields[5].name))
            return true;
    }
    return false;
}

static void walk_instance(struct walk *walk, const struct instance *instance)
{
    if (!instance->layout->walk || walk->depth == DEEPEST_WALK) {
        walk->inquiry->unsure = true;
        return;
    }
    walk->depth++;
    struct walk inner = inner_walk(walk, instance->layout->map, false);
    instance->layout->walk(instance->layout->map ? &inner : walk, instance);
    walk->depth--;
}

void walk_collection(struct walk *walk, uint32_t node)
{
    struct instance instance;
    if (!take_step(walk))
        return;
    if (open_instance(walk, node, &instance))
        walk_instance(walk, &instance);
    else
        walk->inquiry->unsure = true;
}

void walk_piece(struct walk *walk, uint32_t node)
{
    struct instance instance;
    if (!take_step(walk))
        return;
    walk->shifted = true;
    struct entries *entries = walk->entries;
    if (!open_instance(walk, node, &instance))
        walk->inquiry->unsure = true;
    else if (instance.size.name && !walk->filtered && entries->next_index < entries->from &&
             (uint64_t)instance.size.value <= entries->from - entries->next_index)
        skip(walk, (uint64_t)instance.size.value);
    else
        walk_instance(walk, &instance);
}

/* Adds what one path such as "cells.value" leads to. False if it leads nowhere. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the path is long */
static bool add_counter(struct walk *walk, uint32_t node, uint32_t base, const char *path,
                        uint64_t *sum)
{
    size_t length = strcspn(path, ". ");
    struct field field = first_named(walk, &(struct instance){.node = node, .base = base}, path);
    if (path[length] != '.') {
        bool is_number = field.name && field.type != VALUE_REFERENCE;
        /* Scala keeps a tree's colour in the top bit of its count. */
        uint64_t mask = field.type == JVM_INT ? INT32_MAX : UINT64_MAX;
        *sum += is_number ? (uint64_t)field.value & mask : 0;
        return is_number;
    }
    struct array_info array;
    if (!inspect_array(walk->inquiry->inspector, field.target, &array))
        return add_counter(walk, field.target, NONE, path + length + 1, sum);
    for (uint64_t i = 0; i < array.length; i++)
        add_counter(walk, element_of(walk, &array, i).target, NONE, path + length + 1, sum);
    return true;
}

static bool read_counters(struct walk *walk, const struct instance *instance, uint64_t *size)
{
    const char *path = instance->layout->size;
    bool found = false;
    *size = 0;
    if (path && !strchr(path, '.')) {
        *size = (uint64_t)instance->size.value;
        return instance->size.name;
    }
    for (; path; path = strchr(path, ' ') ? strchr(path, ' ') + 1 : NULL)
        found |= add_counter(walk, instance->node, instance->base, path, size);
    return found;
}

uint32_t java_counter_of(struct inspector *inspector, uint32_t node)
{
    struct walk walk = {.inquiry = &(struct inquiry){.inspector = inspector}};
    struct instance instance;
    return open_instance(&walk, node, &instance) && instance.layout->size
               ? first_named(&walk, &instance, instance.layout->size).target
               : NONE;
}

void fetch_entries(struct walk *walk, uint32_t node, struct entries *entries)
{
    struct walk apart = {.inquiry = walk->inquiry, .entries = entries, .depth = walk->depth};
    walk_collection(&apart, node);
    walk->entries->failed |= entries->failed;
    walk->entries->more |= entries->failed;
}

bool size_of(struct walk *walk, uint32_t node, uint64_t *size)
{
    struct instance instance;
    for (unsigned depth = 0;; depth++, node = instance.store.target) {
        if (depth == DEEPEST_WALK || !open_instance(walk, node, &instance))
            return false;
        if (read_counters(walk, &instance, size))
            return *size <= INT64_MAX;
        if (instance.layout->walk != walk_view)
            break;
    }
    struct entries counted = {.from = UINT64_MAX};
    fetch_entries(walk, node, &counted);
    *size = counted.next_index;
    return !walk->inquiry->unsure && walk->inquiry->steps_left;
}
