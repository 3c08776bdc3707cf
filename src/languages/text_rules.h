/* What a search for text needs to know of a language whose strings are made of other objects. */
#pragma once

#include "languages/language.h"

enum text_form {
    TEXT_NONE,
    TEXT_IN_ARRAY, /* its characters are in an array that it refers to */
    TEXT_JOINED,   /* it is two other strings, one after the other */
};

struct text_rules {
    enum text_form (*form_of)(const struct heap *heap, uint32_t type);

    /* For TEXT_IN_ARRAY. */
    struct string_parts (*find_characters)(struct inspector *inspector, uint32_t node);

    /* For TEXT_JOINED. An empty half is NONE. */
    void (*find_halves)(struct inspector *inspector, uint32_t node, uint32_t halves[2]);

    /* What the dumps of this language never have, as a sentence; or NULL. */
    const char *limits;
};
