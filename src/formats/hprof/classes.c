/* Class records become the heap's types. Types are also made up for classes that objects need
 * and the dump lacks. */
#include "formats/hprof/reading.h"

#include <inttypes.h>

struct class_reader {
    struct reading *reading;
    struct cursor cursor;
    struct text scratch;
    u64_array super_ids;
    struct type type; /* the one being read */
    struct java_class layout;
    bool is_unsafe;
};

static void class_reader_free(struct class_reader *reader)
{
    cursor_free(&reader->cursor);
    text_free(&reader->scratch);
    array_free(&reader->super_ids);
}

/* Statics that dumpers make up go in angle brackets. HotSpot does that itself, except for one in
 * JDK 8; Android does not. */
static bool is_made_up(const char *name)
{
    return strcmp(name, "init_lock") == 0 || starts_with(name, "$class$") ||
           strcmp(name, "$classOverhead") == 0 || strcmp(name, "$staticOverhead") == 0;
}

static bool add_member(struct class_reader *reader, const struct class_entry *entry,
                       struct error *error)
{
    struct reading *reading = reader->reading;
    struct member member = {.type = entry->type};
    text_clear(&reader->scratch);
    catalog_add_string(&reading->catalog, entry->name_id, &reader->scratch);
    const char *name = text_string(&reader->scratch);
    if (reader->is_unsafe && strcmp(name, "ARRAY_OBJECT_INDEX_SCALE") == 0)
        reading->hints.reference_size = entry->value;
    if (reader->is_unsafe && strcmp(name, "ARRAY_INT_BASE_OFFSET") == 0)
        reading->hints.int_array_base = entry->value;
    return text_check(&reader->scratch, error) &&
           (entry->kind == ENTRY_STATIC && is_made_up(name)
                ? heap_printf_name(reading->heap, &member.name, error, "<%s>", name)
                : names_intern(&reading->heap->names, *name ? name : "(unnamed field)",
                               &member.name, error)) &&
           array_push(&reading->state->members, error, member);
}

static bool read_entry(void *context, const struct class_entry *entry, struct error *error)
{
    struct class_reader *reader = context;
    uint64_t id = (uint64_t)entry->value;
    switch (entry->kind) {
    case ENTRY_SUPERCLASS:
        return array_push(&reader->super_ids, error, id);
    case ENTRY_LOADER:
        reader->type.loader = id ? id_map_get(&reader->reading->state->ids, id) : NONE;
        reader->layout.boot = !id;
        return true;
    case ENTRY_STATED_SIZE:
        reader->layout.stated_size = (uint32_t)id;
        return true;
    case ENTRY_EXACT_SIZE:
        reader->layout.exact_size = (uint32_t)id;
        return true;
    case ENTRY_STATIC:
        reader->layout.static_count++;
        return add_member(reader, entry, error);
    case ENTRY_INSTANCE_FIELD:
        reader->layout.field_count++;
        return add_member(reader, entry, error);
    default:
        return true;
    }
}

/* Starts a type, named by what is in the scratch text. */
static bool begin_type(struct class_reader *reader, uint32_t node, struct error *error)
{
    const char *name = text_string(&reader->scratch);
    reader->is_unsafe =
        strcmp(name, "jdk.internal.misc.Unsafe") == 0 || strcmp(name, "sun.misc.Unsafe") == 0;
    reader->is_unsafe &= !reader->reading->hints.reference_size;
    reader->type = (struct type){.super = NONE, .node = node, .loader = NONE};
    reader->type.kind = ends_with(name, "[]") ? TYPE_OBJECT_ARRAY : TYPE_INSTANCE;
    reader->layout = (struct java_class){
        .first_member = (uint32_t)reader->reading->state->members.count, .referent = NONE};
    return text_check(&reader->scratch, error) &&
           names_intern(&reader->reading->heap->names, name, &reader->type.name, error);
}

static bool end_type(struct class_reader *reader, uint64_t id, struct error *error)
{
    struct reading *reading = reader->reading;
    struct map *by_id = &reading->state->type_of_class_id;
    if (id && map_get(by_id, id) == NONE &&
        !map_put(by_id, id, (uint32_t)reading->heap->types.count, error))
        return false;
    reader->layout.id = id;
    return array_push(&reading->heap->types, error, reader->type) &&
           array_push(&reading->state->classes, error, reader->layout);
}

static void name_class(struct class_reader *reader, uint64_t id)
{
    const struct catalog *catalog = &reader->reading->catalog;
    uint32_t loaded = map_get(&catalog->class_by_id, id);
    text_clear(&reader->scratch);
    if (loaded != NONE)
        catalog_add_class_name(catalog, catalog->classes.at[loaded].name_id, &reader->scratch);
    if (!reader->scratch.chars.count)
        text_printf(&reader->scratch, "(unnamed class 0x%" PRIx64 ")", id);
}

static bool read_class(struct class_reader *reader, const struct class_record *place,
                       struct error *error)
{
    unsigned id_size = reader->reading->state->id_size;
    struct record record = {0};
    cursor_seek(&reader->cursor, place->offset, reader->cursor.source->size);
    if (!read_record(&reader->cursor, id_size, &record, error))
        return false;
    name_class(reader, record.id);
    return begin_type(reader, place->node, error) &&
           read_class_body(&reader->cursor, id_size, read_entry, reader, error) &&
           end_type(reader, record.id, error);
}

/* A class that was loaded but not dumped still gives its name to its instances. */
static bool add_undumped_classes(struct class_reader *reader, struct error *error)
{
    const struct reading *reading = reader->reading;
    for (size_t i = 0; i < reading->catalog.classes.count; i++) {
        uint64_t id = reading->catalog.classes.at[i].id;
        if (map_get(&reading->state->type_of_class_id, id) != NONE)
            continue;
        name_class(reader, id);
        if (!begin_type(reader, NONE, error) || !end_type(reader, id, error))
            return false;
    }
    return true;
}

static bool require_type(struct class_reader *reader, const char *name, uint32_t *type,
                         struct error *error)
{
    const struct heap *heap = reader->reading->heap;
    *type = heap_type_named(heap, name);
    if (*type != NONE)
        return true;
    *type = (uint32_t)heap->types.count;
    text_clear(&reader->scratch);
    text_add(&reader->scratch, name);
    return begin_type(reader, NONE, error) && end_type(reader, 0, error);
}

static bool require_types(struct class_reader *reader, struct error *error)
{
    static const char *const ARRAY_NAMES[] = {"boolean[]", "char[]",  "float[]", "double[]",
                                              "byte[]",    "short[]", "int[]",   "long[]"};
    struct reading *reading = reader->reading;
    for (unsigned i = 0; i < COUNT_OF(ARRAY_NAMES); i++) {
        uint32_t *type = &reading->array_types[BASIC_BOOLEAN + i];
        if (!require_type(reader, ARRAY_NAMES[i], type, error))
            return false;
        reading->heap->types.at[*type].kind = TYPE_PRIMITIVE_ARRAY;
    }
    return require_type(reader, "java.lang.Class", &reading->class_type, error) &&
           require_type(reader, "(unknown class)", &reading->unknown_type, error) &&
           require_type(reader, "(unknown class)[]", &reading->unknown_array_type, error);
}

bool hprof_read_classes(struct reading *reading, struct error *error)
{
    SCOPED(class_reader_free) struct class_reader reader = {.reading = reading};
    cursor_init(&reader.cursor, reading->heap->source);
    progress_begin(&reading->work->progress, "reading classes", 0);
    for (size_t i = 0; i < reading->class_records.count; i++)
        if (!read_class(&reader, &reading->class_records.at[i], error))
            return false;
    if (!add_undumped_classes(&reader, error) || !require_types(&reader, error))
        return false;

    for (size_t type = 0; type < reader.super_ids.count; type++) {
        uint64_t id = reader.super_ids.at[type];
        uint32_t super = id ? map_get(&reading->state->type_of_class_id, id) : NONE;
        reading->heap->types.at[type].super = id && super == NONE ? reading->unknown_type : super;
    }
    hprof_recognise_art(reading);
    return map_spread(&reading->state->type_of_class_id, 8, error);
}

unsigned hprof_element_size(const struct reading *reading, uint32_t type, unsigned reference_size)
{
    for (unsigned element = BASIC_BOOLEAN; element < BASIC_TYPE_COUNT; element++)
        if (reading->array_types[element] == type)
            return primitive_size(element);
    return reference_size;
}

bool hprof_declares(const struct reading *reading, uint32_t type, const char *field_name)
{
    const struct java_class *class = type == NONE ? NULL : &reading->state->classes.at[type];
    for (uint32_t i = 0; class && i < class->field_count; i++) {
        uint32_t name =
            reading->state->members.at[class->first_member + class->static_count + i].name;
        if (strcmp(heap_name(reading->heap, name), field_name) == 0)
            return true;
    }
    return false;
}
