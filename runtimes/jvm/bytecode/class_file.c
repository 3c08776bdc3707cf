#include "jvm/bytecode/class_file.h"

#include <stdlib.h>
#include <string.h>

/* By tag, what follows it. */
static const uint8_t CONSTANT_SIZES[] = {0, 2, 0, 4, 4, 8, 8, 2, 2, 4, 4,
                                         4, 4, 0, 0, 3, 2, 4, 4, 2, 2};

struct span span_take(struct span *span, size_t size)
{
    if (size > span->size)
        return *span = (struct span){.overrun = true};
    struct span taken = {span->at, size, span->overrun};
    if (size)
        *span = (struct span){span->at + size, span->size - size, false};
    return taken;
}

uint32_t span_number(struct span *span, size_t size)
{
    struct span bytes = span_take(span, size);
    uint32_t number = 0;
    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | bytes.at[i];
    return number;
}

bool span_equals(struct span span, const char *text)
{
    return span.size == strlen(text) && (!span.size || memcmp(span.at, text, span.size) == 0);
}

struct span span_of(const char *text)
{
    return (struct span){(const uint8_t *)text, strlen(text), false};
}

struct span span_take_type(struct span *descriptor)
{
    size_t size = 0;
    while (size < descriptor->size && descriptor->at[size] == '[')
        size++;
    if (size < descriptor->size && descriptor->at[size] == 'L')
        while (size < descriptor->size && descriptor->at[size] != ';')
            size++;
    return span_take(descriptor, size + 1);
}

/* From its tag on. */
static struct span constant_at(const struct class_file *file, uint32_t index)
{
    struct span rest = file->whole;
    if (index >= file->constant_count || !file->constants[index])
        return (struct span){0};
    span_take(&rest, file->constants[index] - 1);
    return rest;
}

enum constant_tag class_file_tag(const struct class_file *file, uint32_t index)
{
    struct span constant = constant_at(file, index);
    return span_number(&constant, 1);
}

struct span class_file_text(const struct class_file *file, uint32_t index)
{
    struct span rest = constant_at(file, index);
    return span_number(&rest, 1) == CONSTANT_TEXT ? span_take(&rest, span_number(&rest, 2))
                                                  : (struct span){0};
}

struct span class_file_class(const struct class_file *file, uint32_t index)
{
    struct span rest = constant_at(file, index);
    return span_number(&rest, 1) == CONSTANT_CLASS ? class_file_text(file, span_number(&rest, 2))
                                                   : (struct span){0};
}

struct reference class_file_reference(const struct class_file *file, uint32_t index)
{
    struct reference reference = {0};
    struct span rest = constant_at(file, index);
    bool is_dynamic = span_number(&rest, 1) >= CONSTANT_DYNAMIC;
    uint32_t owner = span_number(&rest, 2);
    rest = constant_at(file, span_number(&rest, 2));
    if (span_number(&rest, 1) != CONSTANT_NAME_AND_TYPE)
        return reference;
    reference.owner = class_file_class(file, is_dynamic ? 0 : owner);
    reference.name = class_file_text(file, span_number(&rest, 2));
    reference.descriptor = class_file_text(file, span_number(&rest, 2));
    return reference;
}

struct span take_attribute(const struct class_file *file, struct span *list, const char *name)
{
    struct span found = {0};
    for (uint32_t left = span_number(list, 2); left && !list->overrun; left--) {
        bool wanted = span_equals(class_file_text(file, span_number(list, 2)), name);
        struct span body = span_take(list, span_number(list, 4));
        found = wanted ? body : found;
    }
    return found;
}

struct declaration take_declaration(const struct class_file *file, struct span *list)
{
    struct declaration declaration = {.whole = *list};
    declaration.access = span_number(list, 2);
    declaration.name = class_file_text(file, span_number(list, 2));
    declaration.descriptor = class_file_text(file, span_number(list, 2));
    declaration.attributes = *list;
    take_attribute(file, list, "");
    declaration.attributes.size -= list->size;
    declaration.whole.size -= list->size;
    return declaration;
}

static bool read_constants(struct class_file *file, struct span *rest, uint32_t count)
{
    file->constants = calloc(count + 1, sizeof *file->constants);
    file->constant_count = file->constants ? count : 0;
    uint32_t i = 1;
    for (; i < file->constant_count; i++) {
        file->constants[i] = (uint32_t)(file->whole.size - rest->size) + 1;
        uint32_t tag = span_number(rest, 1);
        if (tag >= sizeof CONSTANT_SIZES || !CONSTANT_SIZES[tag])
            return false;
        span_take(rest, tag == CONSTANT_TEXT ? span_number(rest, 2) : CONSTANT_SIZES[tag]);
        i += tag == CONSTANT_LONG || tag == CONSTANT_DOUBLE;
    }
    file->constants_end = file->whole.size - rest->size;
    return file->constants && !rest->overrun && i == count;
}

bool class_file_open_constants(struct class_file *file, const uint8_t *bytes, size_t size,
                               uint32_t count)
{
    *file = (struct class_file){.whole = {bytes, size, false}};
    struct span rest = file->whole;
    return read_constants(file, &rest, count);
}

bool class_file_open(struct class_file *file, const uint8_t *bytes, size_t size)
{
    *file = (struct class_file){.whole = {bytes, size, false}};
    struct span rest = file->whole;
    uint32_t magic = span_number(&rest, 4);
    file->version = span_number(&rest, 4) & UINT16_MAX;
    if (magic != CLASS_FILE_MAGIC || !read_constants(file, &rest, span_number(&rest, 2)))
        return false;
    span_take(&rest, 2); /* flags */
    file->name = class_file_class(file, span_number(&rest, 2));
    span_take(&rest, 2);                                 /* its superclass */
    span_take(&rest, 2 * (size_t)span_number(&rest, 2)); /* interfaces */
    file->fields = rest;
    for (uint32_t left = span_number(&rest, 2); left && !rest.overrun; left--)
        take_declaration(file, &rest);
    file->methods = rest;
    for (uint32_t left = span_number(&rest, 2); left && !rest.overrun; left--)
        take_declaration(file, &rest);
    file->source = take_attribute(file, &rest, "SourceFile");
    file->source = class_file_text(file, span_number(&file->source, 2));
    return !rest.overrun;
}

void class_file_free(struct class_file *file)
{
    free(file->constants);
    *file = (struct class_file){0};
}

bool class_file_declares_field(const struct class_file *file, const char *name)
{
    struct span rest = file->fields;
    for (uint32_t left = span_number(&rest, 2); left; left--)
        if (span_equals(take_declaration(file, &rest).name, name))
            return true;
    return false;
}

bool has_annotation(const struct class_file *file, const struct declaration *declaration,
                    const char *type)
{
    struct span attributes = declaration->attributes;
    struct span list = take_attribute(file, &attributes, "RuntimeVisibleAnnotations");
    for (uint32_t left = span_number(&list, 2); left && !list.overrun; left--) {
        if (span_equals(class_file_text(file, span_number(&list, 2)), type))
            return true;
        if (span_number(&list, 2))
            break;
    }
    return false;
}

struct span class_file_code(const struct class_file *file, const char *name, const char *descriptor)
{
    struct span rest = file->methods;
    for (uint32_t left = span_number(&rest, 2); left; left--) {
        struct declaration method = take_declaration(file, &rest);
        if (span_equals(method.name, name) && span_equals(method.descriptor, descriptor))
            return take_attribute(file, &method.attributes, "Code");
    }
    return (struct span){0};
}

size_t code_length(struct span code)
{
    span_take(&code, 4); /* the sizes of the stack and the locals */
    return span_number(&code, 4);
}

struct span code_variable(const struct class_file *file, struct span code, uint32_t location,
                          uint32_t slot)
{
    span_take(&code, 8 + code_length(code));
    span_take(&code, 8 * (size_t)span_number(&code, 2)); /* exception handlers */
    struct span table = take_attribute(file, &code, "LocalVariableTable");
    struct span found = {0};
    size_t matches = 0;
    for (uint32_t left = span_number(&table, 2); left && !table.overrun; left--) {
        uint32_t start = span_number(&table, 2);
        uint32_t length = span_number(&table, 2);
        struct span name = class_file_text(file, span_number(&table, 2));
        struct span type = class_file_text(file, span_number(&table, 2));
        uint32_t letter = span_number(&type, 1);
        if (span_number(&table, 2) == slot && location - start < length &&
            (letter == 'L' || letter == '[')) {
            matches += found.at != name.at;
            found = name;
        }
    }
    return matches == 1 ? found : (struct span){0};
}
