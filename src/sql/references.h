/* A node's references, as the rows of `refs`.
 *
 * The reverse index says only who refers to a node, and the referrer has to be decoded to learn
 * how. A join would do that to a large array once for each of its elements, so the references of
 * wide nodes are kept, with indexes. */
#pragma once

#include "heap/inspector.h"

struct reference {
    const char *name; /* or NULL */
    uint64_t id;      /* the target's; 0 if the reader did not pass it on */
    uint32_t target;
    uint32_t index;   /* of an element or a frame; otherwise, or if unknown, NONE */
    uint32_t ordinal; /* among its source's references */
    uint8_t kind;     /* an enum field_kind */
    uint8_t strength;
};

typedef ARRAY(struct reference) reference_list;

struct wide_node {
    size_t first;
    size_t count;
};

struct wide_nodes {
    struct map by_node;
    ARRAY(struct wide_node) nodes;
    reference_list references;
    /* Beside `references`, and sorted within each node: pair_key(target or index, ordinal). */
    u64_array by_target;
    u64_array by_index;
    reference_list decoded; /* the last narrow node */
};

void wide_nodes_free(struct wide_nodes *wide);

struct database;

/* Each replaces the list's contents, and leaves a failure's message in the database. */
bool references_from(struct database *database, uint32_t source, reference_list *list);
bool references_between(struct database *database, uint32_t source, uint32_t target,
                        reference_list *list);

/* Sets `*found`, whose target is NONE if the element is null or absent. */
bool references_element(struct database *database, uint32_t source, uint32_t index,
                        struct reference *found);

/* The text lasts as `ids_write`'s does. */
const char *reference_target_id(struct database *database, const struct reference *reference);
