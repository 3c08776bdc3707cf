#include "jvm/class_file.h"

#include <stdlib.h>
#include <string.h>

enum { UTF8 = 1, LONG = 5, DOUBLE = 6 };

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

struct span class_file_text(const struct class_file *file, uint32_t index)
{
    if (index >= file->constant_count || !file->constants[index])
        return (struct span){0};
    struct span rest = file->whole;
    span_take(&rest, file->constants[index]);
    return span_number(&rest, 1) == UTF8 ? span_take(&rest, span_number(&rest, 2))
                                         : (struct span){0};
}

/* Reads a whole list of attributes, and returns the body of the last with that name. */
static struct span take_attribute(const struct class_file *file, struct span *list,
                                  const char *name)
{
    struct span found = {0};
    for (uint32_t left = span_number(list, 2); left && !list->overrun; left--) {
        bool wanted = span_equals(class_file_text(file, span_number(list, 2)), name);
        struct span body = span_take(list, span_number(list, 4));
        found = wanted ? body : found;
    }
    return found;
}

static bool read_constants(struct class_file *file, struct span *rest)
{
    file->constant_count = span_number(rest, 2);
    file->constants = calloc(file->constant_count + 1, sizeof *file->constants);
    for (uint32_t i = 1; file->constants && i < file->constant_count; i++) {
        file->constants[i] = (uint32_t)(file->whole.size - rest->size);
        uint32_t tag = span_number(rest, 1);
        if (tag >= sizeof CONSTANT_SIZES || !CONSTANT_SIZES[tag])
            return false;
        span_take(rest, tag == UTF8 ? span_number(rest, 2) : CONSTANT_SIZES[tag]);
        i += tag == LONG || tag == DOUBLE;
    }
    return file->constants;
}

bool class_file_open(struct class_file *file, const uint8_t *bytes, size_t size)
{
    *file = (struct class_file){.whole = {bytes, size, false}};
    struct span rest = file->whole;
    uint32_t magic = span_number(&rest, 4);
    span_take(&rest, 4); /* the version */
    if (magic != 0xcafebabe || !read_constants(file, &rest))
        return false;
    span_take(&rest, 6);                                 /* flags, itself and its superclass */
    span_take(&rest, 2 * (size_t)span_number(&rest, 2)); /* interfaces */
    for (uint32_t fields = span_number(&rest, 2); fields && !rest.overrun; fields--) {
        span_take(&rest, 6);
        take_attribute(file, &rest, "");
    }
    file->methods = rest;
    return !rest.overrun;
}

void class_file_free(struct class_file *file)
{
    free(file->constants);
    *file = (struct class_file){0};
}

struct span class_file_code(const struct class_file *file, const char *name, const char *descriptor)
{
    struct span rest = file->methods;
    for (uint32_t left = span_number(&rest, 2); left && !rest.overrun; left--) {
        span_take(&rest, 2); /* flags */
        bool wanted = span_equals(class_file_text(file, span_number(&rest, 2)), name);
        wanted &= span_equals(class_file_text(file, span_number(&rest, 2)), descriptor);
        struct span code = take_attribute(file, &rest, "Code");
        if (wanted)
            return code;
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
