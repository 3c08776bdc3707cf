#include "analysis/near_matches.h"

#include "base/spelling.h"

#include <string.h>

const char *class_name_in_form(const struct interpreter *interpreter, uint32_t type, unsigned form)
{
    const char *name = heap_type_name(interpreter->inspector.heap, type);
    if (form >= 1)
        name = interpreter->language->short_name(name);
    return form == 2 && strchr(name, '$') ? strrchr(name, '$') + 1 : name;
}

void suggest_classes(const struct interpreter *interpreter, const char *name, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    struct suggestions near = {.wanted = interpreter->language->short_name(name)};
    for (unsigned form = NAME_FORMS - 1; form >= 1; form--)
        for (uint32_t type = 0; type < heap->types.count; type++)
            if (heap->types.at[type].kind != TYPE_SYNTHETIC &&
                (heap->types.at[type].kind == TYPE_INSTANCE) == !strchr(name, '['))
                suggestions_weigh(&near, heap_type_name(heap, type),
                                  class_name_in_form(interpreter, type, form));
    text_add_suggestions(text, &near);
}

void suggest_ids(struct inspector *inspector, const char *id, struct text *text)
{
    uint32_t nodes[2];
    inspect_nearest_ids(inspector, id, nodes);
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        if (nodes[i] != NONE)
            text_printf(text, "%s%s (%.200s)", i && nodes[0] != NONE ? ", " : "; near matches: ",
                        inspect_id(inspector, nodes[i]).text,
                        heap_class_name(inspector->heap, nodes[i]));
    if (nodes[0] == NONE && nodes[1] == NONE)
        text_add(text,
                 "; none is near it, so it may be from another dump; `holdfast top` lists some");
}
