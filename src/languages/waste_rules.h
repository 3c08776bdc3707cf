/* What `waste` needs to know of a language. */
#pragma once

#include "languages/language.h"

enum waste_kind {
    WASTE_STRINGS,
    WASTE_ARRAYS,
    WASTE_EMPTY,
    WASTE_SPARSE,
    WASTE_BOXES,
    WASTE_SLICES, /* only where the rules have `whole_of` */
    WASTE_KIND_COUNT
};

enum trait {
    TRAIT_NONE,
    TRAIT_STRING,
    TRAIT_ARRAY, /* whose contents the dump has */
    TRAIT_BOX,
    TRAIT_SLICE, /* a string that is part of another */
    TRAIT_COLLECTION,
    TRAIT_WRAPPER, /* a collection that keeps its elements in another */
};

struct waste_class {
    enum trait trait;
    uint32_t growth;  /* of a box: by how many bytes its value is wider than a reference */
    bool only_stores; /* a collection that has no purpose beyond its elements */

    /* For the language's own use. */
    const void *recipe;
    uint32_t base;
};

enum fill {
    FILL_UNKNOWN,
    FILL_EMPTY,
    FILL_SOME,
    FILL_CONTRADICTORY, /* it says that it is empty, and has elements */
};

/* An array that could be cut. */
struct slots {
    uint32_t array; /* or NONE */
    uint32_t width; /* in bytes */
};

#define NO_SLOTS ((struct slots){NONE, 0})

struct occupancy {
    enum fill fill;
    struct slots store;
    struct slots values; /* where they lie in an array of their own, beside the keys */
    uint64_t needed;     /* slots of each */
};

#define UNMEASURED(its_fill) ((struct occupancy){its_fill, NO_SLOTS, NO_SLOTS, 0})

struct waste_rules {
    /* Why a heap cannot show a kind, or NULL if it can. */
    const char *(*why_hidden)(const struct heap *heap, enum waste_kind kind);
    const char *limits[WASTE_KIND_COUNT]; /* what is never counted in a kind, or NULL */

    struct waste_class (*classify)(struct interpreter *interpreter, uint32_t type);
    struct occupancy (*measure)(struct interpreter *interpreter, uint32_t node,
                                const struct waste_class *class);

    /* One of the next two, as the format keeps text in arrays or in the strings themselves. */
    struct string_parts (*string_parts)(struct inspector *inspector, uint32_t node);
    uint64_t (*largest_string)(const struct text *text); /* that can have just this text; or 0 */

    /* May be NULL. The string that a slice was cut from; NONE if it is too small to matter. */
    uint32_t (*whole_of)(struct inspector *inspector, uint32_t slice);

    /* May be NULL. Adds the objects that the runtime keeps for itself, and so are no waste. */
    void (*exempt)(struct interpreter *interpreter, bitset *nodes);
};
