/* Memory that a program could do without, and the fields responsible. docs/waste.md defines each
 * saving. No byte is counted under two kinds. */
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
