/* What a search for text needs to know of a language whose strings are made of other objects. */
#pragma once

#include "languages/language.h"

enum text_form {
    TEXT_NONE,
    TEXT_IN_ARRAY, /* its characters are in an array that it refers to */
    TEXT_JOINED,   /* it is two other strings, one after the other */
};

/* Where a string's UTF-16 units lie in the file: one byte each, or two. */
struct text_units {
    uint64_t offset;
    uint64_t count;
    bool wide;
    bool big_endian;
};

struct text_rules {
    enum text_form (*form_of)(const struct heap *heap, uint32_t type);

    /* For TEXT_IN_ARRAY. The second takes any node, and is false if the dump has no text of it. */
    struct string_parts (*find_characters)(struct inspector *inspector, uint32_t node);
    bool (*find_units)(struct inspector *inspector, uint32_t node, struct text_units *units);

    /* For TEXT_JOINED. An empty half is NONE. */
    void (*find_halves)(struct inspector *inspector, uint32_t node, uint32_t halves[2]);

    /* What the dumps of this language never have, as a sentence; or NULL. */
    const char *limits;
};
