/* What stays in a redacted JavaScript heap. A snapshot does not tell `user.name` from
 * `sessions[token]`, so a property's name stays only on evidence that it is part of the program. */
#include "heap/redaction.h"

#include "languages/javascript/javascript.h"

#include <ctype.h>

/* An instance of a class with more properties than this is taken for a dictionary. */
#define MOST_FIELDS_OF_AN_INSTANCE 128
#define SMALLEST_SLOT 4 /* bytes */
#define STRINGS_SAMPLED 16

struct chooser {
    struct inspector inspector;
    struct kept *kept;
    struct error *error;
    bool failed;

    /* A name has one address, which is the key of these. */
    struct map in_source;
    struct map kept_names;

    /* Of the node being visited. */
    const char *class_name;
    bool has_fields; /* rather than keys */
    uint64_t property_count;
    uint64_t highest_index;
    uint32_t store; /* of its elements, or NONE */
    uint32_t previous;
};

static void chooser_free(struct chooser *chooser)
{
    inspector_free(&chooser->inspector);
    map_free(&chooser->in_source);
    map_free(&chooser->kept_names);
}

static const char *name_of(const struct chooser *chooser, uint32_t node)
{
    return inspect_details(chooser->inspector.heap, node).name;
}

static bool note_constant(void *context, const struct field *field)
{
    struct chooser *chooser = context;
    if (js_is_a(chooser->inspector.heap, field->target, "(string)"))
        chooser->failed |= !map_put(&chooser->in_source, (uintptr_t)name_of(chooser, field->target),
                                    0, chooser->error);
    return true;
}

/* An ES module's exports are a table in which each name comes before its cell. */
static bool keep_export(void *context, const struct field *field)
{
    struct chooser *chooser = context;
    if (js_is_a(chooser->inspector.heap, chooser->previous, "(string)") &&
        strcmp(name_of(chooser, field->target), "system / Cell") == 0)
        chooser->failed |=
            !array_push(&chooser->kept->parts, chooser->error, WHOLE_OBJECT(chooser->previous));
    chooser->previous = field->target;
    return true;
}

static void keep_exports(struct chooser *chooser, uint32_t module)
{
    const struct heap *heap = chooser->inspector.heap;
    struct edge_range tables = graph_edges(&heap->graph, module);
    for (const uint32_t *table = tables.begin; table < tables.end; table++) {
        chooser->previous = NONE;
        if (js_is_a(heap, *table, "(array)"))
            inspect_fields(&chooser->inspector, *table, keep_export, chooser);
    }
}

/* Compiled code lists the names that it uses, and the keys of its object literals. */
static void read_engines_node(struct chooser *chooser, uint32_t node)
{
    const char *name = name_of(chooser, node);
    if (strcmp(name, "(constant pool)") == 0 ||
        strcmp(name, "system / ObjectBoilerplateDescription") == 0)
        inspect_fields(&chooser->inspector, node, note_constant, chooser);
    else if (strcmp(name, "system / SourceTextModule") == 0)
        keep_exports(chooser, node);
}

static bool is_identifier(const char *name)
{
    name += starts_with(name, "get ") || starts_with(name, "set ") ? strlen("get ") : 0;
    name += *name == '#';
    if (isdigit((unsigned char)*name))
        return false;
    while (isalnum((unsigned char)*name) || *name == '_' || *name == '$' || *name & 0x80)
        name++;
    return !*name;
}

/* Whether it is one of the properties in a name such as `{id, "a,b"}`. */
static bool names_class(const char *class_name, const char *name)
{
    if (*class_name != '{' || !*name)
        return false;
    for (const char *at = class_name; (at = strstr(at + 1, name));)
        if (strchr("{ \"", at[-1]) && strchr(",}\"", at[strlen(name)]))
            return true;
    return false;
}

static bool is_programs_own(const struct chooser *chooser, const char *name)
{
    return names_class(chooser->class_name, name) || starts_with(name, "<symbol Symbol.") ||
           ((chooser->has_fields || map_get(&chooser->in_source, (uintptr_t)name) != NONE) &&
            is_identifier(name));
}

/* A dictionary's properties are of another kind, so none of them vouches for its name. */
static bool keep_property(void *context, const struct field *field)
{
    struct chooser *chooser = context;
    uintptr_t address = (uintptr_t)field->name;
    if (field->kind == FIELD_INSTANCE && map_get(&chooser->kept_names, address) == NONE &&
        is_programs_own(chooser, field->name))
        chooser->failed |=
            !map_put(&chooser->kept_names, address, 0, chooser->error) ||
            !map_put(&chooser->kept->keys, hash_string(field->name), 0, chooser->error);
    return true;
}

static bool measure(void *context, const struct field *field)
{
    struct chooser *chooser = context;
    chooser->property_count += field->kind == FIELD_INSTANCE;
    if (field->kind == FIELD_ELEMENT)
        chooser->highest_index = MAX(chooser->highest_index, field->index);
    else if (field->kind == FIELD_RUNTIME && strcmp(field->name, "elements") == 0)
        chooser->store = field->target;
    return true;
}

/* An index past what the store has room for is no position, but the key of a hash table. The
 * store's size may have gone to its owner. */
static bool is_numbered_by_data(const struct chooser *chooser, uint32_t node)
{
    const struct heap *heap = chooser->inspector.heap;
    return chooser->store != NONE &&
           chooser->highest_index * SMALLEST_SLOT >
               heap_shallow_size(heap, node) + heap_shallow_size(heap, chooser->store);
}

static void read_object(struct chooser *chooser, uint32_t node)
{
    const struct heap *heap = chooser->inspector.heap;
    chooser->property_count = chooser->highest_index = 0;
    chooser->store = NONE;
    inspect_fields(&chooser->inspector, node, measure, chooser);
    if (is_numbered_by_data(chooser, node))
        bitset_add(&chooser->kept->numbered_by_data, node);
    if (!chooser->property_count)
        return;
    chooser->class_name = heap_class_name(heap, node);
    bool plain = *chooser->class_name == '{' || strcmp(chooser->class_name, "Object") == 0;
    chooser->has_fields = !plain && (chooser->property_count <= MOST_FIELDS_OF_AN_INSTANCE ||
                                     js_is_global_object(heap, node));
    inspect_fields(&chooser->inspector, node, keep_property, chooser);
}

static bool choose(const struct heap *heap, struct kept *kept, struct error *error)
{
    SCOPED(chooser_free) struct chooser chooser = {.kept = kept, .error = error};
    inspector_init(&chooser.inspector, heap);
    if (!bitset_init(&kept->numbered_by_data, heap->totals.object_count, error))
        return false;
    for (uint32_t node = 0; node < heap->totals.object_count; node++) {
        const char *class_name = heap_class_name(heap, node);
        if ((*class_name == '(' && !strstr(class_name, "string)")) ||
            starts_with(class_name, "system / "))
            read_engines_node(&chooser, node);
    }
    for (uint32_t node = 0; node < heap->totals.object_count; node++)
        read_object(&chooser, node);
    return !chooser.failed && inspector_check(&chooser.inspector, error);
}

/* A few strings stay, and a program may have one that reads like the placeholder. */
static bool was_applied(struct inspector *inspector)
{
    const struct heap *heap = inspector->heap;
    SCOPED_TEXT struct text text = {0};
    unsigned seen = 0;
    unsigned removed = 0;
    for (uint32_t node = 0; node < heap->totals.object_count && seen < STRINGS_SAMPLED; node++) {
        text_clear(&text);
        if (js_is_a(heap, node, "(string)") &&
            inspect_text(inspector, node, sizeof REDACTED, &text)) {
            seen++;
            removed += strcmp(text_string(&text), REDACTED) == 0;
        }
    }
    return removed > seen / 2;
}

static const char *const REMAINS[] = {
    "every object, its size and its references, and so the length of every string",
    "whether a property is true, false, null or undefined",
    "the names of constructors, functions, variables and exports",
    "the paths and URLs of scripts and pages, without credentials or queries",
    "property names that the code spells out, or that a class instance or the global object has",
    "property names in the names of classes, such as {id, name}: `holdfast classes` lists them",
    NULL,
};

const struct redaction_rules JAVASCRIPT_REDACTION = {
    .choose = choose,
    .was_applied = was_applied,
    .has_keys = true,
    .remains = REMAINS,
};
