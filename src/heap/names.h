/* Interned strings. A name is an offset into one block of valid UTF-8; 0 is the empty name. */
#pragma once

#include "base/map.h"

struct names {
    ARRAY(char) chars;
    struct map by_hash; /* only while the heap is being built */
};

bool names_intern(struct names *names, const char *string, uint32_t *name, struct error *error);

void names_free(struct names *names);

static inline const char *names_get(const struct names *names, uint32_t name)
{
    return name ? names->chars.at + name : "";
}
