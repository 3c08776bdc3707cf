#include "formats/jvm/class_names.h"

#include <string.h>

static const char *primitive_name(char descriptor)
{
    static const char *const NAMES[] = {"Zboolean", "Cchar",  "Ffloat", "Ddouble",
                                        "Bbyte",    "Sshort", "Iint",   "Jlong"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (NAMES[i][0] == descriptor)
            return NAMES[i] + 1;
    return NULL;
}

void java_add_source_name(struct text *text, const char *internal_name)
{
    size_t dimensions = strspn(internal_name, "[");
    const char *element = internal_name + dimensions;
    size_t length = strlen(element);
    const char *primitive = dimensions && length == 1 ? primitive_name(*element) : NULL;
    if (primitive) {
        element = primitive;
        length = strlen(element);
    } else if (dimensions && *element == 'L' && element[length - 1] == ';') {
        element++;
        length -= 2;
    }

    size_t start = text->chars.count;
    text_add_bytes(text, element, length);
    for (size_t i = start; i < text->chars.count; i++) {
        /* A hidden class is Foo+0x1f in a dump and Foo/0x1f everywhere else. */
        char *character = &text->chars.at[i];
        if (*character == '/' || (*character == '+' && starts_with(character, "+0x")))
            *character = starts_with(character + 1, "0x") ? '/' : '.';
    }
    while (dimensions--)
        text_add(text, "[]");
}
