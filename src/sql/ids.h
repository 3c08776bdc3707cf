/* Ids as text and back, millions of times over. Only the very text that `inspect_id` gives names a
 * node, so that a look-up finds just what a comparison of strings would. */
#pragma once

#include "heap/inspector.h"

struct known_id {
    uint64_t number;
    uint32_t node_plus_one;
};

struct ids {
    const struct heap *heap;
    size_t prefix_length;
    bool hexadecimal;
    ARRAY(struct known_id) recent; /* by a node's low bits; saves going back to the file */
    struct map frame_by_hash;      /* of the id */
    unsigned scans;                /* by a reader that has no index of ids */
    u32_array node_by_hash;        /* plus one; stands in for that index */
    struct node_id written;
    const char *last_text; /* in `written`, if that holds the id of `last_number` */
    uint64_t last_number;
};

bool ids_init(struct ids *ids, const struct heap *heap, struct error *error);
void ids_free(struct ids *ids);

/* The text lasts until the next call. NULL for NONE, and for a root that is no object. */
const char *ids_write(struct ids *ids, struct inspector *inspector, uint32_t node);

/* The same for an id that may be in no object. */
const char *ids_write_number(struct ids *ids, uint64_t number);

/* Whether the text starts as this heap's ids do. */
bool ids_resembles(const struct ids *ids, const char *text);

/* Sets `*node`, to NONE if none has the id. */
bool ids_find(struct ids *ids, struct inspector *inspector, const char *text, uint32_t *node,
              struct error *error);
