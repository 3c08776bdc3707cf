#include "languages/language.h"

#include "heap/redaction.h"

#include <stdlib.h>
#include <string.h>

extern const struct language JAVA, JAVASCRIPT, PYTHON, RUBY, GENERIC;
static const struct language *const LANGUAGES[] = {&JAVA, &JAVASCRIPT, &PYTHON, &RUBY, &GENERIC};

const struct language *language_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(LANGUAGES); i++)
        if (strcmp(LANGUAGES[i]->name, name) == 0)
            return LANGUAGES[i];
    return NULL;
}

static enum owner owner_by_name(const struct language *language, const char *class_name)
{
    return language->is_runtime_class(class_name) ? OWNER_RUNTIME : OWNER_APPLICATION;
}

static void free_with_owners(struct interpreter *interpreter)
{
    array_free(&interpreter->site_owners);
    array_free(&interpreter->scopes);
    array_free(&interpreter->runtime_scopes);
    array_free(&interpreter->globals);
    array_free(&interpreter->moved.taken);
    array_free(&interpreter->moved.given);
    array_free(&interpreter->moved.ends);
}

void interpreter_reset_owners(struct interpreter *interpreter)
{
    const struct heap *heap = interpreter->inspector.heap;
    for (uint32_t type = 0; type < interpreter->owners.count; type++)
        interpreter->owners.at[type] =
            (uint8_t)owner_by_name(interpreter->language, heap_type_name(heap, type));
    free_with_owners(interpreter);
    interpreter->has_owners = false;
    interpreter->owners_basis = NULL;
    interpreter->main_class = NONE;
}

bool interpreter_init(struct interpreter *interpreter, const struct heap *heap,
                      const struct language *language, struct error *error)
{
    interpreter->language = language;
    inspector_init(&interpreter->inspector, heap);
    if (!array_resize(&interpreter->roles, heap->types.count, error) ||
        !array_resize(&interpreter->owners, heap->types.count, error) ||
        !bitset_init(&interpreter->implements_collection, heap->types.count, error) ||
        !bitset_init(&interpreter->branches, heap->types.count, error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++) {
        bool synthetic = heap->types.at[type].kind == TYPE_SYNTHETIC;
        interpreter->roles.at[type] =
            (uint8_t)(synthetic ? ROLE_STACK : language->role_of(heap, type));
    }
    interpreter_reset_owners(interpreter);
    for (uint32_t type = 0; language->collection_code_of && type < heap->types.count; type++) {
        enum collection_code code = language->collection_code_of(heap, type);
        if (code != CODE_OF_PROGRAM)
            bitset_add(&interpreter->implements_collection, type);
        if (code == CODE_OF_BRANCH)
            bitset_add(&interpreter->branches, type);
    }
    return true;
}

void interpreter_free(struct interpreter *interpreter)
{
    inspector_free(&interpreter->inspector);
    array_free(&interpreter->roles);
    array_free(&interpreter->owners);
    free_with_owners(interpreter);
    map_free(&interpreter->declarations);
    array_free(&interpreter->implements_collection);
    array_free(&interpreter->branches);
}

const struct module_scope *scope_at(const struct interpreter *interpreter, uint32_t node)
{
    size_t at = FIRST_ROW(interpreter->scopes, struct module_scope, node, node);
    return at < interpreter->scopes.count && interpreter->scopes.at[at].node == node
               ? &interpreter->scopes.at[at]
               : NULL;
}

static int compare_pairs(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

bool edge_is_taken(const struct moved_edges *moved, uint32_t from, uint32_t to)
{
    uint64_t pair = pair_key(from, to);
    return moved->taken.count &&
           bsearch(&pair, moved->taken.at, moved->taken.count, sizeof pair, compare_pairs);
}

bool type_has_text(const struct interpreter *interpreter, uint32_t type)
{
    const char *string_class = interpreter->language->string_class;
    return string_class
               ? strcmp(heap_type_name(interpreter->inspector.heap, type), string_class) == 0
               : interpreter->roles.at[type] == ROLE_DATA;
}

bool name_is_data(const struct field *field)
{
    return field->kind == FIELD_KEY || field->name == HIDDEN_NAME;
}

bool shows_text(struct interpreter *interpreter)
{
    return !interpreter->hides_text &&
           !interpreter->language->redaction->was_applied(&interpreter->inspector);
}

bool hides_name(const struct interpreter *interpreter, const struct field *field)
{
    return interpreter->hides_text && name_is_data(field);
}

void add_lasting_name(const struct language *language, const char *class_name, bool loosely,
                      struct text *text)
{
    if (language->add_lasting_name)
        language->add_lasting_name(class_name, loosely, text);
    else
        text_add(text, class_name);
}

struct example commonest_in_sample(const struct heap *heap, const uint32_t *nodes, size_t count)
{
    uint32_t commonest = NONE;
    size_t most = 0;
    for (size_t i = 0; i < count; i++) {
        size_t same = 0;
        for (size_t j = i; j < count; j++)
            same += heap_type_of(heap, nodes[j]) == heap_type_of(heap, nodes[i]);
        commonest = same > most ? nodes[i] : commonest;
        most = MAX(most, same);
    }
    return (struct example){commonest, most >= count - count / 8};
}

enum owner owner_of_site(const struct interpreter *interpreter, const struct site *site)
{
    const struct heap *heap = interpreter->inspector.heap;
    return interpreter->site_owners.count
               ? interpreter->site_owners.at[site - heap->sites.at]
               : owner_by_name(interpreter->language, heap_name(heap, site->class_name));
}

enum owner owner_of_frame(const struct interpreter *interpreter, const struct frame *frame)
{
    const struct site *site = heap_frame_site(interpreter->inspector.heap, frame);
    return site ? owner_of_site(interpreter, site) : OWNER_LIBRARY;
}

enum owner guess_owner(const struct language *language, const char *class_name, const char *file)
{
    if (language->owner_of_file && *file)
        return language->owner_of_file(file);
    return language->is_runtime_class(class_name) ? OWNER_RUNTIME : OWNER_APPLICATION;
}
