#include "languages/links.h"

#include <inttypes.h>

enum link_kind link_of_field(const struct field *via)
{
    static const enum link_kind LINKS[] = {
        [FIELD_INSTANCE] = LINK_FIELD,    [FIELD_STATIC] = LINK_STATIC,
        [FIELD_ELEMENT] = LINK_ELEMENT,   [FIELD_KEY] = LINK_KEY,
        [FIELD_VARIABLE] = LINK_VARIABLE, [FIELD_RUNTIME] = LINK_RUNTIME,
        [FIELD_FRAME] = LINK_FRAME,       [FIELD_ROOT] = LINK_ROOT,
    };
    return via->reported_kind == HF_REF_KEY ? LINK_ELEMENT : LINKS[via->kind];
}

void classify_step(const struct interpreter *interpreter, bool from_inside, struct step *step)
{
    const struct heap *heap = interpreter->inspector.heap;
    step->link = classify_edge(interpreter, heap_type_of(heap, step->from), from_inside,
                               heap_type_of(heap, step->node), &step->via);
}

void add_reference(struct text *text, const struct field *field, bool with_index)
{
    switch (field->kind) {
    case FIELD_INSTANCE:
        text_printf(text, ".%s", field->name);
        break;
    case FIELD_STATIC:
        text_printf(text, "%s%s", field->name == CONSTANT_OR_VARIABLE ? "" : "static ",
                    field->name);
        break;
    case FIELD_ELEMENT:
        with_index && field->index != NONE ? text_printf(text, "[%" PRIu64 "]", field->index)
                                           : text_add(text, "[*]");
        break;
    case FIELD_KEY:
        with_index ? text_printf(text, "[\"%s\"]", field->name) : text_add(text, "[*]");
        break;
    case FIELD_VARIABLE:
        text_printf(text, "variable %s", field->name);
        break;
    case FIELD_RUNTIME:
        text_printf(text, *field->name == '<' ? "%s" : "<%s>", field->name);
        break;
    case FIELD_FRAME:
        with_index && field->index != NONE ? text_printf(text, "<frame %" PRIu64 ">", field->index)
                                           : text_add(text, "<frame>");
        break;
    case FIELD_ROOT:
        text_printf(text, "<%s root%s%s>", field->root_kind, field->name ? " " : "",
                    field->name ? field->name : "");
        break;
    }
    if (field->strength != STRONG)
        text_printf(text, " (%s)", strength_name(field->strength));
}
