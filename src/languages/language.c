#include "languages/language.h"

#include "heap/redaction.h"
#include "languages/generic/generic.h"
#include "languages/java/java.h"
#include "languages/javascript/javascript.h"
#include "languages/python/python.h"

#include <string.h>

static const struct language *const LANGUAGES[] = {&JAVA, &JAVASCRIPT, &PYTHON, &GENERIC};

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

bool name_is_data(const struct field *field)
{
    return field->kind == FIELD_KEY || field->name == HIDDEN_NAME;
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

bool is_runtime_frame(const struct interpreter *interpreter, const struct frame *frame)
{
    const struct heap *heap = interpreter->inspector.heap;
    const struct site *site = heap_frame_site(heap, frame);
    return site && interpreter->language->is_runtime_class(heap_name(heap, site->class_name));
}
