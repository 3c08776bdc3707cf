#include "languages/language.h"

#include "languages/java/java.h"

#include <string.h>

static const struct language *const LANGUAGES[] = {&JAVA};

const struct language *language_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(LANGUAGES); i++)
        if (strcmp(LANGUAGES[i]->name, name) == 0)
            return LANGUAGES[i];
    return NULL;
}

bool interpreter_init(struct interpreter *interpreter, const struct heap *heap,
                      const struct language *language, struct error *error)
{
    interpreter->language = language;
    inspector_init(&interpreter->inspector, heap);
    if (!array_resize(&interpreter->roles, heap->types.count, error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++) {
        bool synthetic = heap->types.at[type].kind == TYPE_SYNTHETIC;
        interpreter->roles.at[type] =
            (uint8_t)(synthetic ? ROLE_STACK : language->role_of(heap, type));
    }
    return true;
}

void interpreter_free(struct interpreter *interpreter)
{
    inspector_free(&interpreter->inspector);
    array_free(&interpreter->roles);
}

size_t path_anchor(const struct path *path)
{
    size_t anchor = 0;
    for (size_t i = 0; i < path->length; i++)
        if (path->steps[i].via.kind == FIELD_STATIC || path->steps[i].via.kind == FIELD_ROOT)
            anchor = i;
    return anchor;
}
