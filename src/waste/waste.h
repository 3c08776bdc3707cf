/* Memory that a program could do without, and the fields responsible. Only reachable objects
 * count, and no byte is counted under two kinds. What each kind saves:
 *
 * - Duplicate strings: every equal string but the first in the file, and each array of characters
 *   that only they use. Contents are compared by a 128-bit digest, so equal text in another
 *   encoding is not found.
 * - Duplicate arrays: every array but one that has the same class and contents. The arrays of
 *   strings, of known collections and of the JVM itself are left out.
 * - Empty collections: the collection and the insides that only it holds, as if the field were
 *   null. Subclasses and shared ones, such as Collections.emptyList(), are left out.
 * - Sparse collections: the array, less the shortest that the class would use for these elements.
 *   An array that anything else refers to is left out.
 * - Boxed numbers: the box, less the bytes by which each reference to it would grow to hold the
 *   value. Cached boxes, and those with 255 or more references, are left out.
 * - Sliced strings: a long string that only one slice of it keeps. This is the most that could be
 *   saved, since a snapshot has no slice's length. */
#pragma once

#include "analysis/dominators/tree.h"
#include "languages/waste_rules.h"
#include "waste/places.h"

/* The objects of one kind and class that one place holds. */
struct waste_row {
    enum waste_kind kind;
    uint32_t place;
    uint32_t type;
    struct amount saving;
    uint32_t example; /* a node */
    uint32_t value;   /* the example's, among the duplicated values; or NONE */
};

struct duplicated_value {
    enum waste_kind kind;
    uint32_t kept;   /* the node that the others could give way to */
    uint32_t copies; /* with that one */
    uint64_t saving;
};

struct waste_total {
    struct amount saving;
    bool applies;       /* to this language */
    const char *hidden; /* why the dump cannot show this kind, or NULL */
    const char *limit;  /* what is never counted in it, or NULL */
};

struct waste {
    struct waste_total totals[WASTE_KIND_COUNT];
    ARRAY(struct waste_row) rows; /* largest first */
    ARRAY(struct duplicated_value) values;
    struct places places;
    struct amount uncompared; /* strings whose whole text the dump lacks */
};

/* `waste` starts zeroed, and must be freed even after a failure. */
bool find_waste(struct interpreter *interpreter, const struct tree *tree, struct work *work,
                struct waste *waste, struct error *error);
void waste_free(struct waste *waste);

/* The indexes of up to `most` values, those that would save most first. */
bool rank_values(const struct waste *waste, uint64_t most, u32_array *ranked, struct error *error);
