/* What an accumulation's bytes are made of. */
#pragma once

#include "analysis/suspects/naming.h"

struct type_amount {
    uint32_t type;
    struct amount amount;
};

struct contents {
    ARRAY(struct type_amount) by_type; /* largest first */
};

/* Counts what the members, which are positions, retain. It leaves out the subtrees of any other
 * positions in `excluded`, which may be NULL. */
bool find_contents(const struct heap *heap, const struct tree *tree, const u32_array *members,
                   const bitset *excluded, struct contents *contents, struct error *error);
void contents_free(struct contents *contents);
uint64_t count_of_type(const struct contents *contents, uint32_t type);

/* Whether the type is no class, but a list of properties that some plain objects share. */
bool is_literal_type(const struct interpreter *interpreter, uint32_t type);

/* Looks into the containers at some positions, whatever their classes, for the application's class
 * that piles up there. `container` is the node of the object that they are described by.
 * If that is one node of many, or has a library's entries, a library's class will do. */
bool find_payload(struct namer *namer, const struct weights *weights, const u32_array *positions,
                  uint32_t container, bool is_linked, struct payload *payload);
